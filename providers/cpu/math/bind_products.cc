// Matrix products and convolutions.

#include <fmt/core.h>

#include "core/fail.h"
#include "core/io/file_weights.h"
#include "core/platform/amx.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cpu/conv/clipped_convolution.h"
#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/expanded_depthwise.h"
#include "kernels/cpu/conv/planar_convolution.h"
#include "kernels/cpu/conv/small_group_convolution.h"
#include "kernels/cpu/conv/winograd.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/gemm/gemv.h"
#include "kernels/cpu/gemm/generic_gemm.h"
#include "kernels/cpu/gemm/matmul.h"
#include "kernels/cpu/gemm/packing.h"
#include "providers/cpu/binding_list.h"
#include "providers/cpu/math/fused_product.h"
#include "providers/cpu/quantized/quantized_products.h"

namespace sardonyx::cpu {
namespace {

Geometry right_operand(const Geometry& stored, bool transposed) {
    return transposed ? stored.transposed(Shape{1, 0}) : stored;
}

/// The weights of a node, and the type in which its kernel holds them.
struct Weights {
    const Edge& edge;
    ElementType type = edge.facts.type;

    [[nodiscard]] Geometry retyped(Geometry geometry) const {
        geometry.type = type;
        return geometry;
    }

    /// `pack` is given elements of that type.
    const float* packed(WeightPacker& packer, std::string_view form, int64_t size,
                        FunctionRef<void(const void*, float*, ThreadPool&)> pack) const {
        const auto convert_and_pack = [&](float* memory, ThreadPool& pool) {
            Tensor elements = edge.constant();
            if (elements.type() != type) {
                const Tensor source = aligned(elements);
                elements = Tensor::uninitialized(type, source.shape());
                converter(source.type(), type)(source.data(), 1, elements.mutable_data(),
                                               static_cast<int64_t>(source.element_count()));
            }
            pack(elements.data(), memory, pool);
        };
        return packer.packed(edge, typed(form), size, convert_and_pack);
    }

    [[nodiscard]] std::string typed(std::string_view form) const {
        return fmt::format("{} of {}", form, type_name(type));
    }
};

/// `run_axis` is the one along which the left operand is contiguous.
Weights weights_of(const Node& node, int64_t run_axis, Float32Product product, const WeightPacker* packer) {
    const Edge& edge = *node.input(1);
    const bool rounds = product == Float32Product::kBFloat16 && packer != nullptr && edge.is_constant() &&
                        edge.facts.type == ElementType::kFloat32 && edge.facts.rank() >= 2 &&
                        edge.facts.dim(run_axis).value() % kBFloat16DepthGrain == 0;
    return {edge, rounds ? ElementType::kBFloat16 : edge.facts.type};
}

/// Packs a matrix straight from its file.
void pack_in_slices(const Tensor& matrix, bool transposed, float* packed, ThreadPool& pool) {
    constexpr int64_t kLeastRowsOfPanel = 8;
    const int64_t depth = matrix.shape()[transposed ? 1 : 0];
    const int64_t grain = transposed ? vector_kernels().panel_width : kLeastRowsOfPanel;
    read_in_slices(matrix, grain, pool, [&](int64_t first, int64_t rows, const void* elements) {
        const Geometry block = right_operand(Geometry::dense(matrix.type(), {rows, matrix.shape()[1]}), transposed);
        pack_block(block, elements, transposed ? 0 : first, transposed ? first : 0, depth, packed);
    });
}

/// Null unless the weights are a constant that can be packed. A run reports any that have the wrong rank.
const float* pack_matmul_weights(const Weights& weights, bool transposed, WeightPacker* packer) {
    const Facts& facts = weights.edge.facts;
    if (packer == nullptr || !facts.constant || (transposed ? facts.rank() != 2 : facts.rank() == 0)) {
        return nullptr;
    }
    const Geometry right = right_operand(weights.retyped(geometry_of(*facts.constant)), transposed);
    const std::string_view form = transposed ? "transposed panels" : "panels";
    if (facts.rank() == 2 && weights.type == facts.type && is_best_read_in_slices(*facts.constant)) {
        return packer->packed(weights.edge, weights.typed(form), MatMul::packed_size(right),
                              std::bind_front(pack_in_slices, *facts.constant, transposed));
    }
    return weights.packed(*packer, form, MatMul::packed_size(right), std::bind_front(MatMul::pack, right));
}

Routine prepare_matmul(const Signature& signature, const Geometry& right, const float* packed_weights,
                       const EpilogueStages& stages) {
    const Geometry& left = signature.inputs[0];
    const MatrixStacks stacks(left, right);
    Shape result = stacks.left.shape.slice(0, stacks.batch_axes() + (left.rank() > 1 ? 1 : 0));
    if (right.rank() > 1) {
        result.push_back(stacks.columns());
    }
    if (packed_weights == nullptr && Gemv::takes(stacks)) {
        const auto multiply = [product = Gemv(stacks)](const Operands& operands, void* output,
                                                       const Epilogue& epilogue) {
            product.run(operands.input<float>(0), operands.input<float>(1), static_cast<float*>(output), epilogue,
                        operands.pool);
        };
        return with_epilogue(signature, stages,
                             {.result = Geometry::dense(left.type, result), .may_overwrite_residual = false}, multiply);
    }
    const MatMul matmul(left, right, signature.threads);
    return product_routine(signature, stages,
                           {.result = Geometry::dense(left.type, result),
                            .run = std::bind_front(&MatMul::run, matmul),
                            .scratch_size = matmul.scratch_size(),
                            .packed_weights = packed_weights,
                            .packed_size = MatMul::packed_size(right),
                            .pack = std::bind_front(MatMul::pack, right)});
}

/// Against one packed matrix, all leading axes of the data only add rows, and those are all that a plan changes.
auto linear_layer(const Geometry& matrix, const float* packed, const EpilogueStages& stages) {
    const int64_t columns = matrix.shape[1];
    const Gemm one_row({.runs = {{0, matrix.shape[0]}},
                        .columns = columns,
                        .output_stride = columns,
                        .has_scratch = true,
                        .weight_type = matrix.type},
                       1);
    return [=](const Signature& signature) {
        const Geometry& data = signature.inputs[0];
        Gemm gemm = one_row.with_rows(data.axes(0, data.rank() - 1), signature.threads);
        const BareProduct bare{matrix_result(signature, columns), gemm.scratch_size()};
        auto multiply = [packed, product = std::move(gemm)](const Operands& operands, void* output,
                                                            const Epilogue& epilogue) {
            const GemmOperands factors{operands.input<float>(0), packed, static_cast<float*>(output), epilogue};
            product.run([&](int64_t /*index*/) { return factors; }, operands.pool, operands.scratch);
        };
        return with_epilogue(signature, stages, bare, std::move(multiply));
    };
}

/// Neither these nor the convolutions of float64 are ever fused.
void require_standard(const Node& node) {
    if (!node.is_standard()) {
        fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for {} of {}", node.label(),
             type_name(data_type_of(node)));
    }
}

Kernel bind_matmul_to_eigen(const Node& node) {
    require_standard(node);
    const bool transposed = matmul_parameters(node).transposes_weights;
    return {{kRowMajor}, kRowMajor, [transposed](const Signature& signature) {
                const MatrixStacks stacks(signature.inputs[0], right_operand(signature.inputs[1], transposed));
                return Routine{[stacks](const Operands& operands) {
                    multiply_with_eigen(stacks, operands.input(0), operands.input(1), operands.output, operands.pool);
                }};
            }};
}

Kernel bind_float_matmul(const Node& node, Float32Product product, WeightPacker* packer) {
    if (node.output()->facts.type != ElementType::kFloat32 ||
        (product == Float32Product::kEigen && node.is_standard())) {
        return bind_matmul_to_eigen(node);
    }
    const bool transposed = matmul_parameters(node).transposes_weights;
    const EpilogueStages stages = stages_of(node);
    const Weights weights = weights_of(node, transposed ? -1 : -2, product, packer);
    const float* packed = pack_matmul_weights(weights, transposed, packer);
    Kernel kernel{{kContiguousRows, packed != nullptr ? kUnread : kAnyStrides, kRowMajor, operand_access(stages)},
                  kRowMajor};
    if (packed != nullptr && weights.edge.facts.rank() == 2 && weights.edge.constant().element_count() > 0) {
        kernel.prepare = linear_layer(right_operand(weights.retyped(geometry_of(weights.edge.constant())), transposed),
                                      packed, stages);
        return kernel;
    }
    kernel.prepare = [=](const Signature& signature) {
        return prepare_matmul(signature, right_operand(weights.retyped(signature.inputs[1]), transposed), packed,
                              stages);
    };
    return kernel;
}

template <Float32Product kProduct = Float32Product::kPacked>
Kernel bind_matmul(const Node& node, WeightPacker* packer) {
    switch (product_form(node).weights) {
        case WeightFormat::kInt8:
            return bind_int8_matmul();
        case WeightFormat::kPackedInt8:
            return bind_packed_int8_matmul(node, packer);
        case WeightFormat::kBlocks:
            return bind_block_matmul(node);
        case WeightFormat::kPackedBlocks:
            return bind_packed_block_matmul(node, packer);
        case WeightFormat::kPlain:
        case WeightFormat::kFloat16:
            break;
    }
    return bind_float_matmul(node, kProduct, packer);
}

Kernel double_convolution() {
    return {{kRowMajor}, kRowMajor, [](const Signature& signature) {
                return Routine{[shape = convolution_shape(signature)](const Operands& operands) {
                    convolve_doubles(shape, operands.input<double>(0), operands.input<double>(1),
                                     operands.input<double>(2), operands.result<double>(), operands.pool);
                }};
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

template <typename Algorithm>
Kernel convolution_kernel(const Node& node, Access input, const Weights& weights, WeightPacker* packer) {
    const float* packed = pack_filters<Algorithm>(weights, conv_parameters(node).groups, packer);
    return {{input, packed != nullptr ? kUnread : kAnyStrides, kRowMajor, kAnyStrides},
            kIsPlanar<Algorithm> ? kRowMajor : kChannelsLast,
            [=, stages = stages_of(node)](const Signature& signature) {
                const Geometry filters = weights.retyped(signature.inputs[1]);
                ConvolutionShape shape = convolution_shape(signature);
                shape.weight_type = filters.type;
                return product_routine(signature, stages,
                                       prepare_convolution<Algorithm>(shape, filters, packed, signature.threads));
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
        return double_convolution();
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
    if (SmallGroupConvolution::suits(to_shape(filters.shape.value_or(Dims())).value_or(Shape()), groups)) {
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

template <Float32Product kProduct = Float32Product::kPacked, Convolutions kConvolutions = Convolutions::kFastest>
Kernel bind_convolution(const Node& node, WeightPacker* packer) {
    switch (product_form(node).weights) {
        case WeightFormat::kInt8:
            return bind_int8_conv();
        case WeightFormat::kPackedInt8:
            return bind_packed_int8_conv(node, packer);
        default:
            return bind_float_convolution(node, kProduct, kConvolutions, packer);
    }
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

std::vector<Binding> product_bindings() {
    return {
        {"MatMul", bind_matmul, arithmetic_type},
        {"Conv", bind_convolution, nearest_wide_float},
        {kExpandedDepthwiseOperator, bind_expanded_depthwise},
    };
}

std::vector<Binding> substitute_product_bindings(Float32Product product, Convolutions convolutions) {
    constexpr Float32Product kRounded = Float32Product::kBFloat16;
    std::vector<Binding> bindings;
    if (product == kRounded) {
        bindings = {
            {"MatMul", bind_matmul<kRounded>},
            {"Conv", bind_convolution<kRounded>},
        };
    } else if (product == Float32Product::kEigen) {
        bindings = {{"MatMul", bind_matmul<Float32Product::kEigen>}};
    }
    if (convolutions == Convolutions::kDirect) {
        bindings.push_back({"Conv", product == kRounded
                                        ? bind_convolution<kRounded, Convolutions::kDirect>
                                        : bind_convolution<Float32Product::kPacked, Convolutions::kDirect>});
    }
    return bindings;
}

}  // namespace sardonyx::cpu
