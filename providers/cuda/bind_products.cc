// Matrix products, convolutions and pooling.

#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/elementwise.h"
#include "kernels/cuda/products.h"
#include "kernels/cuda/windows.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kMaxWindowedRank = 5;

constexpr Access for_library(Access access) {
    access.alignment = kOperandAlignment;
    return access;
}

/// The bias runs along the axis that has `axes_behind` after it.
Epilogue epilogue_of(const Signature& signature, size_t axes_behind) {
    Epilogue epilogue;
    if (signature.has(kBiasInput)) {
        Shape shape(axes_behind + 1, 1);
        shape[0] = signature.inputs[kBiasInput].element_count();
        epilogue.bias = Geometry::dense(signature.output.type, shape);
    }
    if (signature.has(kEpilogueInput)) {
        epilogue.residual = signature.inputs[kEpilogueInput];
    }
    epilogue.activation = EpilogueStages::of(product_form(signature.node).epilogue).value().activation;
    return epilogue;
}

Kernel bind_float_matmul(const BindRequest& request) {
    constexpr Access kOperand = for_library(kAnyStrides);
    const auto plan = [&blas = request.device.blas()](const Signature& signature) {
        const Geometry& right = signature.inputs[1];
        const bool transposed = matmul_parameters(signature.node).transposes_weights;
        return multiply(blas, signature.inputs[0], transposed ? right.transposed(Shape{1, 0}) : right,
                        epilogue_of(signature, 0), signature.output);
    };
    return kernel_of({kOperand, kOperand, for_library(kRowMajor), kOperand}, kRowMajor, plan);
}

Kernel bind_block_product(const BindRequest& request) {
    return kernel_of(
        {for_library(kRowMajor)}, kRowMajor,
        [format = matmul_parameters(request.node).blocks, &blas = request.device.blas()](const Signature& signature) {
            return multiply_by_blocks(blas, format, signature.has(kBiasInput), signature.output);
        });
}

const char* unsupported_block_product(const Node& node) {
    if (matmul_parameters(node).blocks.codebook != Codebook::kLinear) {
        return "with a table of codes";
    }
    if (node.input(kBlockIndicesInput) != nullptr) {
        return "with group indices";
    }
    const auto is_double = [](const Edge* input) {
        return input != nullptr && input->facts.type == ElementType::kFloat64;
    };
    return std::ranges::any_of(node.inputs(), is_double) ? "with scales or zero points of double" : nullptr;
}

Kernel bind_matmul(const BindRequest& request) {
    return product_form(request.node).has_blocks() ? bind_block_product(request) : bind_float_matmul(request);
}

const char* unsupported_form(const Node& node) {
    const ProductForm& form = product_form(node);
    if (form.weights != WeightFormat::kPlain) {
        return "with weights of that format";
    }
    return can_apply(form.epilogue) ? nullptr : "with that epilogue";
}

const char* unsupported_matmul(const Node& node) {
    return product_form(node).weights == WeightFormat::kBlocks ? unsupported_block_product(node)
                                                               : unsupported_form(node);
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
    const Shape& filters = signature.inputs[kWeightsInput].shape;
    const ConvolutionShape shape = conv_parameters(signature.node).shape(signature.inputs[0], filters);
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

bool can_apply(const ElementwiseProgram& epilogue) {
    const std::optional<EpilogueStages> stages = EpilogueStages::of(epilogue);
    return stages && !stages->has_gate && !stages->coding && is_activation(stages->activation.kind);
}

std::vector<KernelEntry> product_entries() {
    return {
        {"MatMul", bind_matmul, is_device_float, unsupported_matmul},
        {"Conv", bind_convolution, is_device_float, unsupported_convolution},
        {"MaxPool", pooling(PoolingKind::kMaximum), is_device_float, unsupported_pool},
        {"SumPool", pooling(PoolingKind::kSum), is_device_float, unsupported_pool},
        {"AveragePool", bind_average_pool, is_device_float, unsupported_pool},
    };
}

}  // namespace sardonyx::cuda
