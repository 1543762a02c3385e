#pragma once

#include <string_view>

#include "graph/ops/nn/windows.h"
#include "graph/ops/products/product_form.h"
#include "kernels/common/convolution_shape.h"

namespace sardonyx {

/// Of Conv, and of ConvTranspose, whose form is always the standard one.
struct ConvParameters {
    ProductForm form;
    WindowParameters window;
    int64_t groups = 1;

    /// For shapes that the shape function of Conv has accepted.
    [[nodiscard]] ConvolutionShape shape(const Geometry& input, const Shape& weights) const {
        return {input, resolve_window(window, input.shape, weights.from(2)), weights[0], groups};
    }

    /// Whether each channel has one filter of its own.
    [[nodiscard]] bool is_depthwise(const Facts& weights) const {
        return groups > 1 && weights.dim(0) == groups && weights.dim(1) == 1;
    }
};

inline auto fields_of(const ConvParameters& conv) {
    return fields({{"weights", conv.form.weights},
                   {"epilogue", conv.form.epilogue},
                   {"window", conv.window},
                   {"group", conv.groups}});
}

inline const ConvParameters& conv_parameters(const Node& node) {
    return node.parameters.as<ConvParameters>();
}

/// A 1x1 Conv that makes its data as it reads it: `activation(Concat(parts) * scales + shifts)`, along the channels.
/// The first part comes in the place of the data, and the others last. The optional scales are [images or 1, channels,
/// 1, 1], and the shifts [1, channels, 1, 1].
inline constexpr std::string_view kPointwiseConvOperator = "PointwiseConv";
inline constexpr size_t kPrologueScalesInput = 4;
inline constexpr size_t kPrologueShiftsInput = 5;
inline constexpr size_t kFurtherPartsInput = 6;

struct PointwiseConvParameters {
    ElementwiseProgram activation;
    ElementwiseProgram epilogue;
};

inline auto fields_of(const PointwiseConvParameters& conv) {
    return fields({{"activation", conv.activation}, {"epilogue", conv.epilogue}});
}

/// A depthwise Conv of a 1x1 one. The first three inputs are the data and the depthwise weights and bias.
inline constexpr std::string_view kExpandedDepthwiseOperator = "ExpandedDepthwiseConv";
inline constexpr size_t kExpansionWeightsInput = 3;
inline constexpr size_t kExpansionBiasInput = 4;

struct ExpandedDepthwiseParameters {
    ElementwiseProgram expansion_epilogue;
    ConvParameters depthwise;
};

inline auto fields_of(const ExpandedDepthwiseParameters& block) {
    return fields({{"expansion_epilogue", block.expansion_epilogue}, {"depthwise", block.depthwise}});
}

}  // namespace sardonyx
