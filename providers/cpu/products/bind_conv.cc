// Conv: the choice of a kernel by the format and the shape of its weights, and the kernels for floats.

#include <fmt/core.h>

#include <functional>
#include <type_traits>

#include "core/platform/amx.h"
#include "kernels/cpu/conv/clipped_convolution.h"
#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/expanded_depthwise.h"
#include "kernels/cpu/conv/planar_convolution.h"
#include "kernels/cpu/conv/pointwise_convolution.h"
#include "kernels/cpu/conv/small_group_convolution.h"
#include "kernels/cpu/conv/winograd.h"
#include "kernels/cpu/gemm/generic_gemm.h"
#include "providers/cpu/kernel_list.h"
#include "providers/cpu/products/float_weights.h"
#include "providers/cpu/products/fused_product.h"
#include "providers/cpu/products/quantized_products.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_double_convolution(const Signature& signature) {
    return {[shape = convolution_shape(signature)](const Operands& operands) {
        convolve_doubles(shape, operands.input<double>(0), operands.input<double>(1), operands.input<double>(2),
                         operands.result<double>(), operands.pool);
    }};
}

template <typename Algorithm>
const float* pack_filters(const Weights& weights, int64_t groups, WeightPacker* packer) {
    const Facts& facts = weights.edge.facts;
    if (packer == nullptr || !facts.constant || facts.rank() < 3 || groups < 1 || facts.dim(0).value() % groups != 0) {
        return nullptr;
    }
    const Geometry filters = weights.retyped(geometry_of(*facts.constant));
    return weights.packed(*packer, fmt::format("{} in {} groups", Algorithm::kName, groups),
                          Algorithm::packed_size(filters, groups), std::bind_front(Algorithm::pack, filters, groups));
}

template <typename Algorithm>
constexpr bool kIsPlanar = std::is_same_v<Algorithm, PlanarConvolution>;

template <typename Algorithm, typename Packing = Algorithm>
PreparedProduct prepare_convolution(const ConvolutionShape& shape, const Geometry& filters, const float* packed_weights,
                                    int threads) {
    if (std::is_same_v<Algorithm, Convolution> && ClippedConvolution::suits(shape)) {
        return prepare_convolution<ClippedConvolution, Convolution>(shape, filters, packed_weights, threads);
    }
    const Algorithm algorithm(shape, threads);
    const Layout layout = kIsPlanar<Algorithm> ? Layout() : Layout::channels_last(shape.input.rank());
    return {.result = Geometry::dense(shape.input.type, shape.output_shape(), layout),
            .run = std::bind_front(&Algorithm::run, algorithm),
            .scratch_size = algorithm.scratch_size(),
            .may_overwrite_residual = Algorithm::kMayOverwriteResidual,
            .packed_weights = packed_weights,
            .packed_size = Packing::packed_size(filters, shape.groups),
            .pack = std::bind_front(Packing::pack, filters, shape.groups)};
}

template <typename Algorithm, typename Packing = Algorithm>
Kernel convolution_kernel(const Node& node, Access input, const Weights& weights, WeightPacker* packer) {
    const float* packed = pack_filters<Packing>(weights, conv_parameters(node).groups, packer);
    return {{input, packed != nullptr ? kUnread : kAnyStrides, kRowMajor, kAnyStrides},
            kIsPlanar<Algorithm> ? kRowMajor : kChannelsLast,
            [=, stages = stages_of(node)](const Signature& signature) {
                const Geometry filters = weights.retyped(signature.inputs[1]);
                ConvolutionShape shape = convolution_shape(signature);
                shape.weight_type = filters.type;
                return product_routine(
                    signature, stages,
                    prepare_convolution<Algorithm, Packing>(shape, filters, packed, signature.threads));
            }};
}

/// The stride or the dilation of an axis that is counted from the end. A run reports a list of the wrong length.
int64_t axis_setting(const Integers& settings, int64_t axis) {
    return std::ssize(settings) >= -axis ? settings[settings.size() + axis] : 1;
}

/// Whether the outputs that lie a dilation apart come in rows and columns of at least `length`, on average. Sizes that
/// are unknown are taken to be those of a small image.
bool has_runs_of(const Node& node, int64_t length) {
    constexpr int64_t kUsualSide = 32;
    const auto is_long = [&](int64_t axis) {
        const Dim side = node.output()->facts.dim(axis);
        return axis_setting(conv_parameters(node).window.dilations, axis) <=
               (side.is_constant() ? side.value() : kUsualSide) / length;
    };
    return is_long(-2) && is_long(-1);
}

/// Transforming the weights is worth it only if it is done once.
bool takes_winograd(const Node& node, const WeightPacker* packer) {
    const bool has_unit_strides = axis_setting(conv_parameters(node).window.strides, -2) == 1 &&
                                  axis_setting(conv_parameters(node).window.strides, -1) == 1;
    return packer != nullptr && node.input(1)->is_constant() && suits_winograd(node.input(1)->constant().shape()) &&
           conv_parameters(node).groups == 1 && has_unit_strides && has_runs_of(node, 2) &&
           !has_masked_tap(node.input(1)->constant());
}

/// On a small image, reading their larger weights takes the time that they save. Few channels hint at a large one.
bool suits_large_squares(const Node& node) {
    constexpr int64_t kLeastPixels = 20 * 20;
    constexpr int64_t kMostChannelPairs = 128 * 128;
    const Dim pixels = node.output()->facts.dim(-2) * node.output()->facts.dim(-1);
    const Facts& filters = node.input(1)->facts;
    const bool is_large = pixels.is_constant() ? pixels.value() >= kLeastPixels
                                               : filters.dim(0).value() * filters.dim(1).value() <= kMostChannelPairs;
    return is_large && has_runs_of(node, 7);
}

/// These are the larger part of a network's weights, so those of float16 stay so.
Weights small_square_weights(const Node& node) {
    const Edge& weights = *node.input(1);
    return {weights, vector_kernels().transform_half_filters != nullptr ? weights.facts.type : ElementType::kFloat32};
}

bool suits_planes(const Node& node) {
    constexpr int64_t kShortestRow = 8;
    const Dim width = node.input(0)->facts.dim(-1);
    const std::optional<Shape> weights = to_shape(node.input(1)->facts.shape.value_or(Dims()));
    return weights && PlanarConvolution::suits(*weights, conv_parameters(node).groups) &&
           axis_setting(conv_parameters(node).window.strides, -1) == 1 &&
           (!width.is_constant() || width.value() >= kShortestRow);
}

Kernel bind_float_convolution(const Node& node, Float32Product product, Convolutions convolutions,
                              WeightPacker* packer) {
    if (node.output()->facts.type == ElementType::kFloat64) {
        require_standard(node);
        return {{kRowMajor}, kRowMajor, prepare_double_convolution};
    }
    const Weights floats{*node.input(1), ElementType::kFloat32};
    const Facts& filters = node.input(1)->facts;
    if (filters.type == ElementType::kFloat32 && suits_planes(node)) {
        return convolution_kernel<PlanarConvolution>(node, kAnyStrides, floats, packer);
    }
    const int64_t groups = conv_parameters(node).groups;
    if (conv_parameters(node).is_depthwise(filters)) {
        return convolution_kernel<DepthwiseConvolution>(node, kChannelsLast, floats, packer);
    }
    const Shape filter_shape = to_shape(filters.shape.value_or(Dims())).value_or(Shape());
    if (MultipliedDepthwiseConvolution::suits(filter_shape, groups)) {
        return convolution_kernel<MultipliedDepthwiseConvolution, DepthwiseConvolution>(node, kChannelsLast, floats,
                                                                                        packer);
    }
    if (SmallGroupConvolution::suits(filter_shape, groups)) {
        return convolution_kernel<SmallGroupConvolution>(node, kChannelsLast, floats, packer);
    }
    const Weights weights = weights_of(node, 1, product, packer);
    // AMX gains more than Winograd's method, whose transformed weights would not bear the rounding.
    const bool suits_amx = weights.type == ElementType::kBFloat16 && can_multiply_tiles();
    if (convolutions == Convolutions::kFastest && !suits_amx && takes_winograd(node, packer)) {
        return suits_large_squares(node)
                   ? convolution_kernel<WinogradConvolution<4>>(node, kChannelsLast, floats, packer)
                   : convolution_kernel<WinogradConvolution<2>>(node, kChannelsLast, small_square_weights(node),
                                                                packer);
    }
    return convolution_kernel<Convolution>(node, kAnyStrides, weights, packer);
}

Kernel bind_convolution(Float32Product product, Convolutions convolutions, const Node& node, WeightPacker* packer) {
    switch (product_form(node).weights) {
        case WeightFormat::kInt8:
            return {{kContiguousRows, kRowMajor}, kRowMajor, prepare_integer_convolution};
        case WeightFormat::kPackedInt8:
            return bind_packed_int8_conv(node, packer);
        default:
            return bind_float_convolution(node, product, convolutions, packer);
    }
}

Routine prepare_pointwise_conv(const float* packed, UnaryFunction activation, const EpilogueStages& stages,
                               const Signature& signature) {
    const size_t further = std::min(kFurtherPartsInput, signature.inputs.size());
    std::vector<Geometry> parts{signature.inputs.front()};
    parts.insert(parts.end(), signature.inputs.begin() + static_cast<int64_t>(further), signature.inputs.end());
    Shape result = parts.front().shape;
    result[1] = signature.inputs[kWeightsInput].shape[0];
    const bool has_scales_for_each_image =
        signature.has(kPrologueScalesInput) &&
        signature.inputs[kPrologueScalesInput].element_count() > signature.inputs[kWeightsInput].shape[1];
    const PointwiseConvolution conv(parts, result[1], {activation, has_scales_for_each_image}, signature.threads);
    const auto multiply = [=](const Operands& operands, void* output, const Epilogue& epilogue) {
        const PointwiseConvolution::Inputs inputs{operands.input<float>(0), operands.inputs.subspan(further),
                                                  operands.input<float>(kPrologueScalesInput),
                                                  operands.input<float>(kPrologueShiftsInput)};
        conv.run(inputs, {nullptr, packed, static_cast<float*>(output), epilogue}, operands.scratch, operands.pool);
    };
    const Geometry bare = Geometry::dense(ElementType::kFloat32, result, Layout::channels_last(result.size()));
    return with_epilogue(signature, stages, {bare, conv.scratch_size()}, multiply);
}

Kernel bind_pointwise_conv(const Node& node, WeightPacker* packer) {
    const auto& conv = node.parameters.as<PointwiseConvParameters>();
    const float* packed = pack_filters<Convolution>({*node.input(kWeightsInput)}, 1, packer);
    return {{kAnyStrides, kUnread, kRowMajor, kAnyStrides, kRowMajor, kRowMajor, kAnyStrides},
            kChannelsLast,
            std::bind_front(prepare_pointwise_conv, packed, stages_of(node, conv.activation).activation,
                            stages_of(node, conv.epilogue))};
}

Kernel bind_expanded_depthwise(const Node& node, WeightPacker* packer) {
    const auto& parameters = node.parameters.as<ExpandedDepthwiseParameters>();
    const GemmOperands expansion{
        .packed_right = pack_filters<Convolution>({*node.input(kExpansionWeightsInput)}, 1, packer),
        .epilogue = {.activation = stages_of(node, parameters.expansion_epilogue).activation}};
    const GemmOperands depthwise{
        .packed_right =
            pack_filters<DepthwiseConvolution>({*node.input(kWeightsInput)}, parameters.depthwise.groups, packer),
        .epilogue = {.activation = stages_of(node, parameters.depthwise.form.epilogue).activation}};
    const auto prepare = [=, conv = parameters.depthwise](const Signature& signature) {
        const ExpandedDepthwiseConvolution block(conv.shape(signature.inputs[0], signature.inputs[kWeightsInput].shape),
                                                 signature.threads);
        const auto execute = [=](const Operands& operands) {
            GemmOperands first = expansion;
            first.left = operands.input<float>(0);
            first.epilogue.bias = operands.input<float>(kExpansionBiasInput);
            GemmOperands second = depthwise;
            second.output = operands.result<float>();
            second.epilogue.bias = operands.input<float>(kBiasInput);
            block.run(first, second, operands.scratch, operands.pool);
        };
        return Routine{execute, block.scratch_size()};
    };
    return {{kChannelsLast, kUnread, kRowMajor, kUnread, kRowMajor}, kChannelsLast, prepare};
}

}  // namespace

std::vector<KernelEntry> convolution_entries(Float32Product product, Convolutions convolutions) {
    return {
        {"Conv", std::bind_front(bind_convolution, product, convolutions), nearest_wide_float},
        {kPointwiseConvOperator, bind_pointwise_conv},
        {kExpandedDepthwiseOperator, bind_expanded_depthwise},
    };
}

}  // namespace sardonyx::cpu
