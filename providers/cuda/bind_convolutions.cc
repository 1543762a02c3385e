// Convolutions and pooling.

#include <fmt/core.h>

#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/conv.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/conv/convolution.h"
#include "kernels/cuda/conv/pooling.h"
#include "kernels/cuda/conv/transposed.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kMaxWindowedRank = 5;

/// Null unless the filters are a constant.
const void* pack_filters(const Edge& filters, const Access& access, WeightPacker* packer) {
    if (packer == nullptr || !filters.is_constant() || filters.facts.rank() < 3 ||
        filters.constant().byte_size() == 0) {
        return nullptr;
    }
    const Tensor& constant = filters.constant();
    const Geometry source = geometry_of(constant).in_order_of(access.layout(constant.shape().size()));
    const auto reorder = [&](std::byte* packed, ThreadPool& /*pool*/) {
        const size_t size = element_size(source.type);
        Cursor cursor(source, 0);
        for (size_t offset = 0; offset < constant.byte_size(); offset += size, cursor.advance()) {
            std::memcpy(packed + offset, static_cast<const std::byte*>(constant.data()) + cursor.offset() * size, size);
        }
    };
    return packer->packed<std::byte>(filters, fmt::format("axis {} innermost", access.innermost_axis),
                                     static_cast<int64_t>(constant.byte_size()), reorder);
}

using ConvolutionPlanner = Job (*)(CudaDevice&, const Weights&, const Signature&);

/// The weights reach the job with the given axis innermost. Constant ones are reordered once.
Kernel convolution_kernel(const BindRequest& request, Access input, int64_t innermost_axis, ConvolutionPlanner plan) {
    const Access reordered = for_library({Access::Kind::kDense, innermost_axis});
    const void* packed = pack_filters(*request.node.input(kWeightsInput), reordered, request.packer);
    const auto plan_with_weights = [&device = request.device, reordered, packed, plan](const Signature& signature) {
        const Geometry& weights = signature.inputs[kWeightsInput];
        const Geometry stored = Geometry::dense(weights.type, weights.shape, reordered.layout(weights.rank()));
        Job job = plan(device, {stored, packed != nullptr}, signature);
        return packed != nullptr ? with_weights_at(packed, std::move(job)) : job;
    };
    return kernel_of(
        {for_library(input), packed != nullptr ? kUnread : reordered, for_library(kRowMajor), for_library(kAnyStrides)},
        kChannelsLast, plan_with_weights);
}

Job plan_convolution(CudaDevice& device, const Weights& weights, const Signature& signature) {
    const ConvolutionShape shape = conv_parameters(signature.node).shape(signature.inputs[0], weights.geometry.shape);
    return convolve({device.blas(), device.cudnn(), device.settings().traits}, shape, weights,
                    epilogue_of(signature, shape.window.size()), signature.output);
}

Kernel bind_convolution(const BindRequest& request) {
    const Facts& weights = request.node.input(kWeightsInput)->facts;
    const Dim channels = weights.dim(1);
    const FilterKind kind = channels.is_constant() ? filter_kind(conv_parameters(request.node).groups, channels.value())
                                                   : FilterKind::kDense;
    if (kind == FilterKind::kStem) {
        return convolution_kernel(request, kAnyStrides, -1, plan_convolution);
    }
    return convolution_kernel(request, kChannelsLast, kind == FilterKind::kDepthwise ? 0 : 1, plan_convolution);
}

Job plan_transposed(CudaDevice& device, const Weights& weights, const Signature& signature) {
    const ConvParameters& conv = conv_parameters(signature.node);
    const Geometry& input = signature.inputs[0];
    const Shape kernel = weights.geometry.shape.from(2);
    const ConvolutionShape shape{.input = input,
                                 .window = resolve_transposed_window(conv.window, input.shape, kernel),
                                 .filters = signature.output.shape[1],
                                 .groups = conv.groups};
    const Epilogue epilogue{.bias =
                                signature.has(kBiasInput) ? std::optional(signature.inputs[kBiasInput]) : std::nullopt};
    return convolve_transposed(device.blas(), shape, epilogue, signature.output);
}

Kernel bind_transposed(const BindRequest& request) {
    return convolution_kernel(request, kChannelsLast, 1, plan_transposed);
}

const char* unsupported_rank(const Node& node) {
    const std::optional<size_t> rank = node.input(kWeightsInput)->facts.rank();
    return rank && *rank <= kMaxWindowedRank ? nullptr : "that may have more than three spatial axes";
}

const char* unsupported_convolution(const Node& node) {
    const char* rank = unsupported_rank(node);
    return rank != nullptr ? rank : unsupported_form(node);
}

Window pooling_window(const Signature& signature) {
    return resolve_window(signature.node.parameters.as<PoolParameters>(), signature.inputs[0].shape);
}

Kernel pooling(PoolingKind kind) {
    return kernel_of({for_library(kChannelsLast)}, kChannelsLast, [kind](const Signature& signature) {
        return pool(kind, pooling_window(signature), signature.output);
    });
}

Job plan_indexed_pooling(const Signature& signature) {
    const bool column_major = signature.node.parameters.as<PoolParameters>().column_major;
    return pool_maxima_with_indices(pooling_window(signature), column_major, signature.output);
}

bool has_maxima(ElementType type) {
    return is_device_float(type) || type == ElementType::kInt8 || type == ElementType::kUInt8;
}

Kernel bind_average_pool(const BindRequest& request) {
    return pooling(request.node.parameters.as<PoolParameters>().counts_padding ? PoolingKind::kAverageWithPadding
                                                                               : PoolingKind::kAverage);
}

const char* unsupported_window(const WindowParameters& window) {
    return window.kernel_shape.size() + 2 <= kMaxWindowedRank ? nullptr : "with more than three spatial axes";
}

const char* unsupported_pool(const Node& node) {
    return unsupported_window(node.parameters.as<PoolParameters>().window);
}

Job plan_unpooling(const Signature& signature) {
    const auto& sliding = signature.node.parameters.as<WindowParameters>();
    const Geometry& values = signature.inputs[0];
    return unpool(values, resolve_transposed_window(sliding, values.shape, sliding.kernel_shape), signature.output);
}

const char* unsupported_unpooling(const Node& node) {
    if (node.input(1)->facts.type != ElementType::kInt64) {
        return "with indices of that type";
    }
    return unsupported_window(node.parameters.as<WindowParameters>());
}

}  // namespace

std::vector<KernelEntry> convolution_entries() {
    return {
        {"Conv", bind_convolution, is_device_float, unsupported_convolution},
        {"ConvTranspose", bind_transposed, is_device_float, unsupported_rank},
        {"MaxPool", pooling(PoolingKind::kMaximum), has_maxima, unsupported_pool},
        {"MaxPoolWithIndices", kernel_of({kChannelsLast}, kChannelsLast, plan_indexed_pooling), has_maxima,
         unsupported_pool},
        {"MaxUnpool", kernel_of({kChannelsLast, kChannelsLast, kAnyStrides}, kChannelsLast, plan_unpooling),
         is_computable, unsupported_unpooling},
        {"SumPool", pooling(PoolingKind::kSum), is_device_float, unsupported_pool},
        {"AveragePool", bind_average_pool, is_device_float, unsupported_pool},
    };
}

}  // namespace sardonyx::cuda
