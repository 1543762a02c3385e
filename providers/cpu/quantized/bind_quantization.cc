// Between real numbers and quantised codes.

#include <algorithm>

#include "core/tensor/narrow_types.h"
#include "graph/edge_layout.h"
#include "graph/ops/quantized/byte_arithmetic.h"
#include "graph/ops/quantized/quantization.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/quantized/blockwise.h"
#include "kernels/cpu/quantized/quantization.h"
#include "providers/cpu/kernel_entry.h"
#include "providers/cpu/math/elementwise_kernel.h"
#include "providers/cpu/quantized/byte_coding.h"

namespace sardonyx::cpu {
namespace {

size_t quantized_axis(const Signature& signature) {
    return normalize_axis(signature.node.parameters.as<QuantizationParameters>().axis, signature.output.rank());
}

/// A scale or zero point that is not blocked, repeated to the shape of the output.
Geometry spread_parameter(const Signature& signature, size_t input) {
    const Geometry& parameter = signature.inputs[input];
    Geometry spread{parameter.type, signature.output.shape, Strides(signature.output.rank())};
    if (parameter.element_count() != 1) {
        spread.strides[quantized_axis(signature)] = parameter.strides[0];
    }
    return spread;
}

Routine loop_routine(const RowFunction& function, std::span<const Geometry> inputs, const Geometry& output) {
    return {[loop = Elementwise(function, inputs, output)](const Operands& operands) {
        loop.run(operands.inputs, operands.output, operands.pool);
    }};
}

/// For computable types without blocks. It keeps the layout of its input.
Kernel strided_quantization(const RowFunction& function) {
    return {{kAnyStrides}, kAnyStrides, [function](const Signature& signature) {
                const std::array inputs{signature.inputs[0], spread_parameter(signature, 1),
                                        spread_parameter(signature, 2)};
                return loop_routine(function, inputs, signature.output);
            }};
}

ParameterReader uniform_parameter(ElementType type, int64_t element_count) {
    return {{element_count}, {type, {1}, {0}}, 0, 1};
}

ParameterReader linear_parameter(const Signature& signature, size_t input) {
    const Geometry& parameter = signature.inputs[input];
    if (parameter.element_count() == 1) {
        return uniform_parameter(parameter.type, signature.output.element_count());
    }
    const int64_t block_size = signature.node.parameters.as<QuantizationParameters>().block_size;
    return {signature.output.shape, block_size > 0 ? parameter : spread_parameter(signature, input),
            quantized_axis(signature), std::max<int64_t>(block_size, 1)};
}

Kernel blockwise_quantization(const RowFunction& function, NarrowRounding rounding) {
    return {{kRowMajor}, kRowMajor, [function, rounding](const Signature& signature) {
                const Blockwise loop(function, signature.inputs[0].type, linear_parameter(signature, 1),
                                     linear_parameter(signature, 2),
                                     NumberWriter(function.output_type, signature.output.type, rounding));
                return Routine{[loop, count = signature.output.element_count()](const Operands& operands) {
                    loop.run({operands.input(0), operands.input(1), operands.input(2), operands.output}, count,
                             operands.pool);
                }};
            }};
}

Kernel quantization_kernel(const Node& node, const RowFunction& function) {
    // The zero point has the type of the codes, so the inputs tell for the output too.
    const auto is_plain = [](const Edge* input) { return is_computable(input->facts.type); };
    const auto& quantization = node.parameters.as<QuantizationParameters>();
    if (quantization.block_size == 0 && std::ranges::all_of(node.inputs(), is_plain)) {
        return strided_quantization(function);
    }
    return blockwise_quantization(function, {.saturate = quantization.saturate});
}

Kernel bind_quantize(const Node& node) {
    const ElementType precision = node.parameters.as<QuantizationParameters>().precision;
    const ElementType codes = node.output()->facts.type;
    if (precision == ElementType::kFloat32 && (codes == ElementType::kInt8 || codes == ElementType::kUInt8)) {
        const std::optional<double> scale =
            is_computable(node.input(1)->facts.type) ? node.input(1)->facts.single_number() : std::nullopt;
        const std::optional<double> zero_point = node.input(2)->facts.single_number();
        if (scale && zero_point) {
            return elementwise_kernel(byte_quantization_rows(byte_coding(codes, *scale, *zero_point)));
        }
    }
    return quantization_kernel(node, quantization_rows(codes, precision));
}

Kernel bind_dequantize(const Node& node) {
    return quantization_kernel(node, dequantization_rows());
}

template <BinaryKind kKind>
Kernel bind_byte_arithmetic(const Node& node) {
    const auto& [left, right, output] = node.parameters.as<ByteArithmeticParameters>();
    return elementwise_kernel(
        byte_arithmetic_rows(kKind, {byte_coding(left), byte_coding(right), byte_coding(output)}));
}

Routine prepare_lookup(const Signature& signature) {
    std::array<std::uint8_t, 256> table{};
    std::ranges::copy(signature.call().planned_integers(1), table.begin());
    return loop_routine(byte_lookup_rows(signature.inputs[0].type, signature.output.type, table), signature.inputs,
                        signature.output);
}

Routine prepare_dynamic_quantization(const Signature& signature) {
    const auto execute = [count = signature.output.element_count()](const Operands& operands) {
        const ByteQuantization chosen = quantize_dynamically(
            operands.input<float>(0), count, operands.result<std::uint8_t>(), operands.scratch, operands.pool);
        if (auto* scale = operands.result<float>(1)) {
            *scale = chosen.scale;
        }
        if (auto* zero_point = operands.result<std::uint8_t>(2)) {
            *zero_point = chosen.zero_point;
        }
    };
    return {execute, dynamic_quantization_scratch(signature.threads)};
}

/// The order of the elements is nothing to it, so an image between convolutions stays as it lies.
Kernel bind_dynamic_quantization(const Node& node) {
    const Access access = is_channels_last(*node.input(0)) ? kChannelsLast : kRowMajor;
    return {{access}, access, prepare_dynamic_quantization};
}

/// The codes in a tensor whose bytes may each hold several.
Geometry unpacked_codes(const Geometry& stored, int64_t codes_per_byte) {
    Shape shape = stored.shape;
    shape.back() *= codes_per_byte;
    return Geometry::dense(codes_per_byte > 1 ? unsigned_code_type(8 / codes_per_byte) : stored.type, shape);
}

Routine prepare_gathered_blocks(const Signature& signature) {
    const auto& gather = signature.node.parameters.as<GatherBlocksParameters>();
    const int64_t packing = codes_per_element(signature.call());
    const Geometry codes = unpacked_codes(signature.inputs[0], packing);
    const Geometry& scales = signature.inputs[2];
    const auto blocked = [&](Geometry parameter) {
        for (size_t axis = 0; axis < parameter.rank(); ++axis) {
            parameter.strides[axis] *= scales.shape[axis] == 1 ? 0 : 1;
        }
        return ParameterReader(codes.shape, parameter, normalize_axis(gather.quantize_axis, codes.rank()),
                               gather.block_size);
    };
    const Geometry& zero_points = signature.inputs[3];
    const Blockwise loop(dequantization_rows(), codes.type, blocked(scales),
                         zero_points.rank() == 0 ? uniform_parameter(zero_points.type, codes.element_count())
                                                 : blocked(unpacked_codes(zero_points, packing)),
                         NumberWriter(ElementType::kFloat32, scales.type));
    const size_t axis = normalize_axis(gather.gather_axis, codes.rank());
    const auto picks = static_cast<size_t>(signature.inputs[1].element_count());
    return {[loop, shape = codes.shape, axis, picks](const Operands& operands) {
        loop.gather({operands.input(0), operands.input(2), operands.input(3), operands.output}, shape, axis,
                    {operands.input<int64_t>(1), picks}, operands.pool);
    }};
}

}  // namespace

std::vector<KernelEntry> quantization_entries() {
    return {
        {"QuantizeLinear", bind_quantize},
        {"DequantizeLinear", bind_dequantize},
        {"DynamicQuantizeLinear", bind_dynamic_quantization},
        {"QuantizedAdd", bind_byte_arithmetic<BinaryKind::kAdd>},
        {"QuantizedMul", bind_byte_arithmetic<BinaryKind::kMultiply>},
        {"LookUpCodes", Kernel{{kAnyStrides, kUnread}, kAnyStrides, prepare_lookup}},
        {"GatherBlockQuantized", Kernel{{kRowMajor}, kRowMajor, prepare_gathered_blocks}},
    };
}

}  // namespace sardonyx::cpu
