// Matrix products, convolutions and pooling.

#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/nn/windows.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/elementwise.h"
#include "kernels/cuda/products.h"
#include "kernels/cuda/windows.h"
#include "providers/cpu/math/unary_functions.h"
#include "providers/cuda/bindings.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kMaxWindowedRank = 5;

constexpr Access for_library(Access access) {
    access.alignment = kOperandAlignment;
    return access;
}

/// The bias runs along the axis that has `axes_behind` after it.
Epilogue epilogue_of(const Signature& signature, size_t axes_behind) {
    const Inference& call = signature.call();
    Epilogue epilogue;
    if (call.has(kBiasInput)) {
        Shape shape(axes_behind + 1, 1);
        shape[0] = signature.inputs[kBiasInput].element_count();
        epilogue.bias = Geometry::dense(signature.output.type, shape);
    }
    if (call.has(kResidualInput)) {
        epilogue.residual = signature.inputs[kResidualInput];
    }
    if (call.node().op().internal) {
        epilogue.activation = cpu::fused_activation(call.attributes());
    }
    return epilogue;
}

Kernel bind_matmul(const BindingRequest& request) {
    constexpr Access kOperand = for_library(kAnyStrides);
    const auto plan = [&blas = request.device.blas()](const Signature& signature) {
        const Geometry& right = signature.inputs[1];
        const bool transposed = signature.node.attributes.flag("transpose_right");
        return multiply(blas, signature.inputs[0], transposed ? right.transposed(Shape{1, 0}) : right,
                        epilogue_of(signature, 0), signature.output);
    };
    return kernel_of({kOperand, kOperand, for_library(kRowMajor), kOperand}, kRowMajor, plan);
}

Kernel bind_block_product(const BindingRequest& request) {
    const Node& node = request.node;
    const BlockFormat format{
        .depth = node.attributes.integer("K"),
        .columns = node.attributes.integer("N"),
        .bits = node.attributes.integer("bits"),
        .block_size = node.attributes.integer("block_size"),
        .scale_type = node.input(2)->facts.type,
        .zero_point_type = node.input(3) != nullptr ? node.input(3)->facts.type : ElementType::kUInt8};
    return kernel_of({for_library(kRowMajor)}, kRowMajor,
                     [format, &blas = request.device.blas()](const Signature& signature) {
                         return multiply_by_blocks(blas, format, signature.has(5), signature.output);
                     });
}

const char* unsupported_block_product(const Node& node) {
    if (node.attributes.text("codebook") != "linear") {
        return "with a table of codes";
    }
    if (node.input(4) != nullptr) {
        return "with group indices";
    }
    const auto is_double = [](const Edge* input) {
        return input != nullptr && input->facts.type == ElementType::kFloat64;
    };
    return std::ranges::any_of(node.inputs(), is_double) ? "with scales or zero points of double" : nullptr;
}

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
    const Attributes& attributes = signature.node.attributes;
    const Geometry& input = signature.inputs[0];
    const Shape& filters = signature.inputs[1].shape;
    const ConvolutionShape shape{.input = input,
                                 .window = resolve_window(attributes, input.shape, filters.from(2)),
                                 .filters = filters[0],
                                 .groups = attributes.integer("group", 1)};
    Job job = convolve(device.blas(), device.cudnn(), shape,
                       Layout::with_innermost(innermost_axis, filters.size()).strides(filters),
                       epilogue_of(signature, shape.window.size()), signature.output);
    if (packed != nullptr) {
        job.run = [packed, run = std::move(job.run)](Addresses at, const Queue& queue) {
            at.inputs[1] = packed;
            run(at, queue);
        };
    }
    return job;
}

Kernel bind_convolution(const BindingRequest& request) {
    const Edge& filters = *request.node.input(1);
    const int64_t groups = request.node.attributes.integer("group", 1);
    const bool is_depthwise = groups > 1 && filters.facts.dim(0) == groups && filters.facts.dim(1) == 1;
    const size_t innermost_axis = is_depthwise ? 0 : 1;
    const void* packed = pack_filters(filters, innermost_axis, request.packer);
    const Access reordered = for_library({Access::Kind::kDense, static_cast<int64_t>(innermost_axis)});
    return kernel_of({for_library(kChannelsLast), packed != nullptr ? kUnread : reordered, for_library(kRowMajor),
                      for_library(kAnyStrides)},
                     kChannelsLast,
                     std::bind_front(plan_convolution, std::ref(request.device), innermost_axis, packed));
}

const char* unsupported_convolution(const Node& node) {
    const std::optional<size_t> rank = node.input(1)->facts.rank();
    return rank && *rank <= kMaxWindowedRank ? nullptr : "that may have more than three spatial axes";
}

Kernel pooling(PoolingKind kind) {
    return kernel_of({kChannelsLast}, kChannelsLast, [kind](const Signature& signature) {
        const Attributes& attributes = signature.node.attributes;
        return pool(kind, resolve_window(attributes, signature.inputs[0].shape, attributes.integers("kernel_shape")),
                    signature.output);
    });
}

template <PoolingKind kKind>
Kernel bind_pool(const BindingRequest& /*request*/) {
    return pooling(kKind);
}

Kernel bind_average_pool(const BindingRequest& request) {
    return pooling(request.node.attributes.flag("count_include_pad") ? PoolingKind::kAverageWithPadding
                                                                     : PoolingKind::kAverage);
}

const char* unsupported_pool(const Node& node) {
    const bool fits =
        !node.attributes.has("kernel_shape") || node.attributes.integers("kernel_shape").size() + 2 <= kMaxWindowedRank;
    return fits ? nullptr : "with more than three spatial axes";
}

}  // namespace

std::vector<Binding> product_bindings() {
    return {
        {"MatMul", bind_matmul, is_device_float},
        {"FusedMatMul", bind_matmul, is_device_float},
        {"BlockQuantizedMatMul", bind_block_product, is_device_float, unsupported_block_product},
        {"Conv", bind_convolution, is_device_float, unsupported_convolution},
        {"FusedConv", bind_convolution, is_device_float, unsupported_convolution},
        {"MaxPool", bind_pool<PoolingKind::kMaximum>, is_device_float, unsupported_pool},
        {"SumPool", bind_pool<PoolingKind::kSum>, is_device_float, unsupported_pool},
        {"AveragePool", bind_average_pool, is_device_float, unsupported_pool},
    };
}

}  // namespace sardonyx::cuda
