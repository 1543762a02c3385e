// Transposed and deformed windows, and the poolings that keep or follow indices.

#include <fmt/core.h>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "core/tensor/tensor_ownership.h"
#include "graph/ops/nn/windows.h"
#include "kernels/cpu/conv/transposed_convolution.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/pool/pooling_indices.h"
#include "kernels/cpu/resample/point_sampling.h"
#include "providers/cpu/kernel_entry.h"
#include "providers/cpu/products/fused_product.h"

namespace sardonyx::cpu {
namespace {

ConvolutionShape transposed_shape(const Signature& signature) {
    const ConvParameters& conv = conv_parameters(signature.node);
    const Geometry& input = signature.inputs[0];
    return {.input = input,
            .window = resolve_transposed_window(conv.window, input.shape, signature.inputs[1].shape.from(2)),
            .filters = signature.output.shape[1],
            .groups = conv.groups};
}

/// Null unless the weights are a constant that can be packed. A run reports any that do not fit.
const float* pack_transposed_filters(const Edge& weights, int64_t groups, WeightPacker* packer) {
    if (packer == nullptr || !weights.is_constant() || weights.facts.rank() < 3 || groups < 1 ||
        weights.facts.dim(0).value() % groups != 0) {
        return nullptr;
    }
    const Geometry filters = geometry_of(weights.constant());
    return packer->packed(weights, fmt::format("transposed in {} groups", groups),
                          TransposedConvolution::packed_size(filters, groups), [&](float* packed, ThreadPool& pool) {
                              TransposedConvolution::pack(filters, groups, weights.constant().data(), packed, pool);
                          });
}

Routine prepare_transposed_floats(const float* packed_weights, const Signature& signature) {
    const ConvolutionShape shape = transposed_shape(signature);
    const TransposedConvolution convolution(shape, signature.threads);
    const PreparedProduct product{
        .result = signature.output,
        .run = std::bind_front(&TransposedConvolution::run, convolution),
        .scratch_size = convolution.scratch_size(),
        .may_overwrite_residual = false,
        .packed_weights = packed_weights,
        .packed_size = TransposedConvolution::packed_size(signature.inputs[1], shape.groups),
        .pack = std::bind_front(TransposedConvolution::pack, signature.inputs[1], shape.groups)};
    return product_routine(signature, {}, product);
}

Routine prepare_transposed_doubles(const Signature& signature) {
    return {[shape = transposed_shape(signature)](const Operands& operands) {
        convolve_transposed_doubles(shape, operands.input<double>(0), operands.input<double>(1),
                                    operands.input<double>(2), operands.result<double>(), operands.pool);
    }};
}

Kernel bind_conv_transpose(const Node& node, WeightPacker* packer) {
    if (node.output()->facts.type == ElementType::kFloat64) {
        return {{kChannelsLast, kRowMajor}, kChannelsLast, prepare_transposed_doubles};
    }
    const float* packed = pack_transposed_filters(*node.input(1), conv_parameters(node).groups, packer);
    return {{kChannelsLast, packed != nullptr ? kUnread : kRowMajor, kRowMajor},
            kChannelsLast,
            std::bind_front(prepare_transposed_floats, packed)};
}

template <typename T>
Routine folding_routine(const TransposedWalk& walk) {
    return {[walk](const Operands& operands) {
        fold_columns(walk, operands.input<T>(0), operands.result<T>(), operands.pool);
    }};
}

Routine prepare_col2im(const Signature& signature) {
    const Geometry& images = signature.output;
    const Window window = resolve_window(signature.node.parameters.as<WindowParameters>(), images.shape,
                                         signature.call().planned_integers(2));
    const TransposedWalk walk(images.shape[0] * images.shape[1], window, 1);
    if (images.type == ElementType::kFloat32) {
        return folding_routine<float>(walk);
    }
    // Signed integers have the same bits as unsigned ones, which may wrap around.
    return images.type == ElementType::kFloat64 ? folding_routine<double>(walk) : folding_routine<std::uint64_t>(walk);
}

/// The sum of two strings is their concatenation.
Kernel bind_string_col2im(const Node& node) {
    return {.compute = [&node](std::span<const Value> inputs, ThreadPool& pool) {
        const Tensor& columns = inputs[0].tensor();
        const std::array facts{Facts::of(columns), Facts::of(inputs[1].tensor()), Facts::of(inputs[2].tensor())};
        const std::array<const Facts*, 3> given{facts.data(), &facts[1], &facts[2]};
        const Inference call(node, given);
        const Shape shape = call.planned_shape(0);
        Tensor images(ElementType::kString, shape);
        // Each column is added to one pixel at most, whose text may take twice its length as it grows.
        for (const std::string& text : columns.values<std::string>()) {
            TensorOwnership::charge(images, 2 * text.size(), "text");
        }
        if (images.element_count() > 0) {
            const TransposedWalk walk(
                shape[0] * shape[1],
                resolve_window(call.parameters<WindowParameters>(), shape, call.planned_integers(2)), 1);
            fold_columns(walk, columns.values<std::string>().data(), images.mutable_values<std::string>().data(), pool);
        }
        return std::vector<Value>{images};
    }};
}

Routine prepare_deformed_windows(const Signature& signature) {
    const auto& deformed = signature.node.parameters.as<DeformedWindowsParameters>();
    const Geometry& images = signature.inputs[0];
    const DeformedSampling sampling{images,
                                    resolve_window(deformed.window, images.shape, signature.call().planned_integers(1)),
                                    deformed.offset_groups};
    const auto execute = [sampling](const Operands& operands) {
        sampling.run(operands.input(0), operands.input(2), operands.input(3), operands.output, operands.scratch,
                     operands.pool);
    };
    return {execute, sampling.scratch_size(signature.threads)};
}

Routine prepare_max_pool_with_indices(const Signature& signature) {
    const auto& pool = signature.node.parameters.as<PoolParameters>();
    const Geometry& input = signature.inputs[0];
    const IndexedMaxPooling pooling(input, resolve_window(pool, input.shape), pool.column_major, signature.threads);
    const auto execute = [pooling](const Operands& operands) {
        pooling.run(operands.input(0), operands.output, operands.result<int64_t>(1), operands.scratch, operands.pool);
    };
    return {execute, pooling.scratch_size()};
}

Kernel bind_max_unpool(const Node& node) {
    require(node.input(1)->facts.type == ElementType::kInt64, "the indices must be int64");
    return {{kRowMajor}, kRowMajor, [](const Signature& signature) {
                const auto& sliding = signature.node.parameters.as<WindowParameters>();
                const Geometry& values = signature.inputs[0];
                const Window window = resolve_transposed_window(sliding, values.shape, sliding.kernel_shape);
                return Routine{[values, window, output = signature.output](const Operands& operands) {
                    unpool(values, window, output, operands.input(0), operands.input<int64_t>(1), operands.output);
                }};
            }};
}

}  // namespace

std::vector<KernelEntry> window_entries() {
    return {
        {"ConvTranspose", bind_conv_transpose, nearest_wide_float},
        {"Col2Im", Kernel{{kRowMajor}, kRowMajor, prepare_col2im}, arithmetic_type},
        {"StringCol2Im", bind_string_col2im},
        {"DeformedWindows", Kernel{{kChannelsLast, kRowMajor}, kChannelsLast, prepare_deformed_windows},
         nearest_wide_float},
        {"MaxPoolWithIndices", Kernel{{kChannelsLast}, kChannelsLast, prepare_max_pool_with_indices}, type_of_maxima},
        {"MaxUnpool", bind_max_unpool},
    };
}

}  // namespace sardonyx::cpu
