#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/inference.h"
#include "graph/ops/math/elementwise.h"

// What MatMul and Conv have in common. Both compute
//
//     epilogue(data x weights + bias)
//
// The bias has one element for each column or filter. What else they read depends on the format of the weights.

namespace sardonyx {

inline constexpr size_t kWeightsInput = 1;
inline constexpr size_t kBiasInput = 2;
inline constexpr size_t kEpilogueInput = 3;  ///< What a binary step of the epilogue reads: a residual or a gate.
inline constexpr size_t kScalesInput = 4;
inline constexpr size_t kWeightZeroPointsInput = 5;
inline constexpr size_t kDataZeroPointInput = 6;
inline constexpr size_t kBlockIndicesInput = 7;

/// A packed format promises constant weights and weight zero points, which a fusion has checked, so that a provider can
/// lay them out once.
enum class WeightFormat : std::uint8_t {
    kPlain,    ///< Of the data's type.
    kFloat16,  ///< A constant that float32 data meets.

    /// Data and weights are int8 or uint8 with zero points, and the result is their exact int32 sums. Scales, biases
    /// and requantising are nodes of their own, whichever operator the file used, so that one pattern finds them all.
    kInt8,

    /// The data has one zero point, and the weights one or one for each column. With a scale, or one for each column,
    /// the sums become float32, and can have a bias and an epilogue.
    kPackedInt8,

    /// Only of MatMul: codes in a `BlockFormat`, with scales and perhaps zero points and block indices.
    kBlocks,

    /// Codes of 4 or 8 bits, with constant scales, no block indices and no block across columns. It can have an
    /// epilogue.
    kPackedBlocks,
};

constexpr auto names_of(WeightFormat /*format*/) {
    return names({"plain", "float16", "int8", "packed_int8", "blocks", "packed_blocks"});
}

/// What the fusions decide.
struct ProductForm {
    WeightFormat weights = WeightFormat::kPlain;
    ElementwiseProgram epilogue;

    [[nodiscard]] bool multiplies_codes() const {
        return weights == WeightFormat::kInt8 || weights == WeightFormat::kPackedInt8;
    }
    [[nodiscard]] bool has_blocks() const {
        return weights == WeightFormat::kBlocks || weights == WeightFormat::kPackedBlocks;
    }
    [[nodiscard]] bool admits_epilogue() const {
        return weights != WeightFormat::kInt8 && weights != WeightFormat::kBlocks;
    }
};

/// Of any node. One that is no product has plain weights and no epilogue.
const ProductForm& product_form(const Node& node);

/// The parameters of a MatMul or a Conv, with another form.
Parameters with_form(const Node& product, ProductForm form);

/// The inputs of a product in their order, for a `Builder`.
struct ProductInputs {
    Edge* data;
    Edge* weights;
    Edge* bias = nullptr;
    Edge* scales = nullptr;
    Edge* weight_zero_points = nullptr;
    Edge* data_zero_point = nullptr;
    Edge* block_indices = nullptr;

    [[nodiscard]] std::vector<Edge*> list() const {
        return {data, weights, bias, nullptr, scales, weight_zero_points, data_zero_point, block_indices};
    }
};

// The rest serves the definitions of the two operators.

std::vector<InputRule> product_input_rules();

/// Checks the types of the inputs against the form, and returns that of the output.
ElementType product_type(const Node& node);

/// Written as `[int8]`, or empty for plain weights.
std::string describe_weights(const ProductForm& form);

/// Written as `+Add+Relu`.
std::string describe_epilogue(const ElementwiseProgram& epilogue);

/// Zero points must broadcast to their operand, and not vary along the depth.
void check_zero_points(const Dims& zero_points, const Dims& operand, size_t depth_axis);

/// The shape of the output, to which a residual may broadcast the product.
Dims shape_after_epilogue(const Inference& call, const Dims& product_shape);

}  // namespace sardonyx
