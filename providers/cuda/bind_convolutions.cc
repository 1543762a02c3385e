// Convolutions and pooling.

#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/conv.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/conv/windows.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kMaxWindowedRank = 5;

/// Null unless the filters are a constant.
const void* pack_filters(const Edge& filters, size_t innermost_axis, WeightPacker* packer) {
    if (packer == nullptr || !filters.is_constant() || filters.facts.rank() < 3 ||
        filters.constant().byte_size() == 0) {
        return nullptr;
    }
    const Tensor& constant = filters.constant();
    const Geometry source =
        geometry_of(constant).in_order_of(Layout::with_innermost(innermost_axis, constant.shape().size()));
    const auto reorder = [&](std::byte* packed, ThreadPool& /*pool*/) {
        const size_t size = element_size(source.type);
        Cursor cursor(source, 0);
        for (size_t offset = 0; offset < constant.byte_size(); offset += size, cursor.advance()) {
            std::memcpy(packed + offset, static_cast<const std::byte*>(constant.data()) + cursor.offset() * size, size);
        }
    };
    return packer->packed<std::byte>(filters, innermost_axis == 0 ? "filters last" : "channels last",
                                     static_cast<int64_t>(constant.byte_size()), reorder);
}

Job plan_convolution(CudaDevice& device, size_t innermost_axis, const void* packed, const Signature& signature) {
    const Shape& filters = signature.inputs[kWeightsInput].shape;
    const ConvolutionShape shape = conv_parameters(signature.node).shape(signature.inputs[0], filters);
    Job job = convolve(device.blas(), device.cudnn(), shape,
                       Layout::with_innermost(innermost_axis, filters.size()).strides(filters),
                       epilogue_of(signature, shape.window.size()), signature.output);
    if (packed != nullptr) {
        job.run = [packed, run = std::move(job.run)](Addresses at, Queue& queue) {
            at.inputs[1] = packed;
            run(at, queue);
        };
    }
    return job;
}

Kernel bind_convolution(const BindRequest& request) {
    const Edge& filters = *request.node.input(1);
    const size_t innermost_axis = conv_parameters(request.node).is_depthwise(filters.facts) ? 0 : 1;
    const void* packed = pack_filters(filters, innermost_axis, request.packer);
    const Access reordered = for_library({Access::Kind::kDense, static_cast<int64_t>(innermost_axis)});
    return kernel_of({for_library(kChannelsLast), packed != nullptr ? kUnread : reordered, for_library(kRowMajor),
                      for_library(kAnyStrides)},
                     kChannelsLast,
                     std::bind_front(plan_convolution, std::ref(request.device), innermost_axis, packed));
}

const char* unsupported_convolution(const Node& node) {
    const std::optional<size_t> rank = node.input(1)->facts.rank();
    return rank && *rank <= kMaxWindowedRank ? unsupported_form(node) : "that may have more than three spatial axes";
}

Kernel pooling(PoolingKind kind) {
    return kernel_of({kChannelsLast}, kChannelsLast, [kind](const Signature& signature) {
        return pool(kind, resolve_window(signature.node.parameters.as<PoolParameters>(), signature.inputs[0].shape),
                    signature.output);
    });
}

Kernel bind_average_pool(const BindRequest& request) {
    return pooling(request.node.parameters.as<PoolParameters>().counts_padding ? PoolingKind::kAverageWithPadding
                                                                               : PoolingKind::kAverage);
}

const char* unsupported_pool(const Node& node) {
    const bool fits = node.parameters.as<PoolParameters>().window.kernel_shape.size() + 2 <= kMaxWindowedRank;
    return fits ? nullptr : "with more than three spatial axes";
}

}  // namespace

std::vector<KernelEntry> convolution_entries() {
    return {
        {"Conv", bind_convolution, is_device_float, unsupported_convolution},
        {"MaxPool", pooling(PoolingKind::kMaximum), is_device_float, unsupported_pool},
        {"SumPool", pooling(PoolingKind::kSum), is_device_float, unsupported_pool},
        {"AveragePool", bind_average_pool, is_device_float, unsupported_pool},
    };
}

}  // namespace sardonyx::cuda
