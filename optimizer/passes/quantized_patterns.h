#pragma once

#include <optional>

#include "graph/ops/products/matmul.h"
#include "graph/ops/quantized/quantization.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/pattern.h"

// What the fusions of quantised operators share. Each node is a QuantizeLinear or a DequantizeLinear.

namespace sardonyx {

inline bool is_byte_code(ElementType type) {
    return type == ElementType::kInt8 || type == ElementType::kUInt8;
}

/// Whether it is between float32 and 8-bit codes, with float32 scales and no blocks.
inline bool is_byte_conversion(const Node& node) {
    const ElementType numbers = node.is("QuantizeLinear") ? node.input(0)->facts.type : node.output()->facts.type;
    const auto& quantization = node.parameters.as<QuantizationParameters>();
    return numbers == ElementType::kFloat32 && node.input(1)->facts.type == ElementType::kFloat32 &&
           is_byte_code(node.input(2)->facts.type) && quantization.block_size == 0 &&
           quantization.precision == ElementType::kFloat32;
}

/// Whether it also has one constant scale, of an ordinary positive size, and one constant zero point.
inline bool has_fixed_coding(const Node& node) {
    constexpr double kLargestScale = 1e12;
    const double scale = is_byte_conversion(node) ? node.input(1)->facts.single_number().value_or(0) : 0;
    return scale > 1 / kLargestScale && scale < kLargestScale && node.input(2)->facts.single_number();
}

/// Whether its scales and its zero points are each one number, or a vector along `axis` of its constant input.
inline bool varies_only_along(const Node& node, size_t axis) {
    const Dims& shape = node.input(0)->facts.shape.value();
    const int64_t given = node.parameters.as<QuantizationParameters>().axis;
    const bool is_along =
        given == static_cast<int64_t>(axis) || given + std::ssize(shape) == static_cast<int64_t>(axis);
    const auto fits = [&](const Edge* parameter) {
        return has_one_element(parameter) ||
               (is_along && parameter->facts.rank() == 1 && parameter->facts.dim(0) == shape[axis]);
    };
    return fits(node.input(1)) && fits(node.input(2));
}

/// A DequantizeLinear of constants.
inline Pattern dequantized_weights() {
    return op("DequantizeLinear", {constant("weights"), constant("weight_scales"), constant("weight_zero_points")})
        .as("real_weights");
}

/// The right operand of a MatMul: such weights, perhaps transposed.
inline Pattern dequantized_matrix() {
    return either({dequantized_weights(), op("Transpose", {dequantized_weights()}).as("transposed")});
}

/// Which axis of those weights has the columns of the MatMul at the root. Nothing unless they are a matrix.
inline std::optional<size_t> column_axis(const Match& match) {
    if (match["weights"]->facts.rank() != 2 || match["weights"]->constant().element_count() == 0) {
        return std::nullopt;
    }
    const bool is_transposed = match["transposed"] != nullptr;
    const Integers swap{1, 0};
    if (is_transposed &&
        match.node("transposed").parameters.as<TransposeParameters>().permutation.value_or(swap) != swap) {
        return std::nullopt;
    }
    return is_transposed != matmul_parameters(match.root()).transposes_weights ? 0 : 1;
}

}  // namespace sardonyx
