// Products whose quantised weights are packed at load.

#include <fmt/format.h>

#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/nn/windows.h"
#include "graph/ops/quantized/fused_quantized.h"
#include "kernels/cpu/quantized/byte_convolution.h"
#include "kernels/cpu/quantized/packed_block_matmul.h"
#include "providers/cpu/binding_list.h"
#include "providers/cpu/math/fused_product.h"
#include "providers/cpu/math/unary_functions.h"
#include "providers/cpu/quantized/byte_coding.h"

namespace sardonyx::cpu {
namespace {

/// The packed weights, which also depend on the node's other constants. A kernel that is bound without a packer is only
/// asked how its operands lie.
template <typename T>
const T* packed_weights(const Node& node, std::string_view algorithm, std::initializer_list<size_t> constants,
                        int64_t count, WeightPacker& packer, FunctionRef<void(T*, ThreadPool&)> pack) {
    std::string form = fmt::format("{} {}", algorithm, count);
    for (const size_t index : constants) {
        form += fmt::format(" {}", packer.identity(node.input(index)));
    }
    return packer.packed<T>(*node.input(1), form, count, pack);
}

std::vector<int64_t> weight_zero_points(const Node& node, int64_t columns) {
    std::vector<int64_t> zero_points = to_integers(node.input(kWeightZeroPointInput)->constant());
    zero_points.resize(columns, zero_points.front());
    return zero_points;
}

/// `codes` has the axes of the format.
ByteWeights pack_bytes(const Node& node, const Geometry& codes, const void* elements, WeightPacker& packer) {
    const ByteWeights::Format format{codes.shape[0], codes.shape[1], codes.shape[2], codes.shape[3]};
    const std::string algorithm = fmt::format("bytes {} by {}", to_string(codes.shape), to_string(codes.strides));
    const std::byte* packed = nullptr;
    const auto keep = [&](size_t size, FunctionRef<void(std::byte*)> fill) {
        packed = packed_weights<std::byte>(node, algorithm, {kWeightZeroPointInput}, static_cast<int64_t>(size), packer,
                                           [&](std::byte* memory, ThreadPool&) { fill(memory); });
    };
    ByteWeights::pack(codes, elements, weight_zero_points(node, format.groups * format.columns), packer.pool(), keep);
    return {format, packed};
}

template <typename Algorithm>
Routine byte_routine(const Signature& signature, const Algorithm& algorithm, const Geometry& result) {
    const Attributes& attributes = signature.node.attributes;
    const bool has_column_scales = signature.has(kScaleInput) && signature.inputs[kScaleInput].element_count() > 1;
    const ByteOperands fixed{
        .output_type = signature.output.type,
        .scale_step = has_column_scales ? 1 : 0,
        .output_coding = attributes.has("output_scale") ? byte_coding(attributes, "output") : ByteCoding()};
    const auto multiply = [algorithm, fixed](const Operands& operands, void* output, const Epilogue& epilogue) {
        ByteOperands own = fixed;
        own.input = operands.input<std::uint8_t>(0);
        own.zero_point = *operands.input<std::uint8_t>(kDataZeroPointInput);
        own.scales = operands.input<float>(kScaleInput);
        own.epilogue = epilogue;
        own.output = output;
        algorithm.run(own, operands.scratch, operands.pool);
    };
    const bool may_overwrite_residual = std::is_same_v<Algorithm, ByteConvolution>;
    return with_epilogue(signature, {result, multiply, algorithm.scratch_size(), may_overwrite_residual},
                         fused_activation(attributes));
}

std::vector<Access> byte_inputs(const Node& node, Access data) {
    return {data, kUnread, kRowMajor, residual_access(node), kRowMajor, kUnread, kRowMajor};
}

Kernel bind_byte_matmul(const Node& node, WeightPacker* packer) {
    Kernel kernel{byte_inputs(node, kRowMajor), kRowMajor};
    if (packer == nullptr) {
        return kernel;
    }
    const Geometry stored = geometry_of(node.input(1)->constant());
    const Geometry matrix = node.attributes.flag("transpose_right") ? stored.transposed(Shape{1, 0}) : stored;
    const ByteWeights weights = pack_bytes(node, matrix.broadcast_to({1, 1, matrix.shape[0], matrix.shape[1]}),
                                           node.input(1)->constant().data(), *packer);
    kernel.prepare = [weights](const Signature& signature) {
        const Geometry& data = signature.inputs[0];
        const ByteWeights::Format& format = weights.format();
        const ConvolutionShape shape{
            .input = Geometry::dense(data.type, {data.element_count() / format.channels, format.channels}),
            .filters = format.columns};
        Shape result = data.shape;
        result.back() = format.columns;
        return byte_routine(signature, ByteConvolution(shape, weights, signature.threads),
                            Geometry::dense(signature.output.type, result));
    };
    return kernel;
}

template <typename Algorithm, typename Weights>
Routine prepare_byte_convolution(const Weights& weights, const Signature& signature) {
    const ConvolutionShape shape = convolution_shape(signature);
    return byte_routine(
        signature, Algorithm(shape, weights, signature.threads),
        Geometry::dense(signature.output.type, shape.output_shape(), Layout::channels_last(shape.input.rank())));
}

ByteWeights pack_byte_filters(const Node& node, const Geometry& filters, int64_t groups, WeightPacker& packer) {
    const void* elements = node.input(1)->constant().data();
    const int64_t taps = element_count(filters.shape.from(2));
    const bool is_dilated =
        node.attributes.has("dilations") && node.attributes.integers("dilations") != Integers(filters.rank() - 2, 1);
    if (groups > 1 || is_dilated || filters.shape[1] % kQuad == 0) {
        const Shape by_group{groups, filters.shape[0] / groups, filters.shape[1], taps};
        return pack_bytes(node, Geometry::dense(filters.type, by_group).transposed(Shape{0, 3, 2, 1}), elements,
                          packer);
    }
    // A row of the window is one tap, so that three channels do not each time leave a quarter of a step empty.
    std::vector<std::byte> by_pixel(filters.byte_size());
    StridedCopy(filters, Geometry::dense(filters.type, filters.shape, Layout::channels_last(filters.rank())))
        .run(elements, by_pixel.data(), packer.pool());
    const int64_t row = filters.shape.back();
    const Geometry by_row = Geometry::dense(filters.type, {1, filters.shape[0], taps / row, row * filters.shape[1]});
    return pack_bytes(node, by_row.transposed(Shape{0, 2, 3, 1}), by_pixel.data(), packer);
}

Kernel bind_byte_convolution(const Node& node, WeightPacker* packer) {
    const Geometry filters = geometry_of(node.input(1)->constant());
    const int64_t groups = node.attributes.integer("group", 1);
    const bool is_depthwise = groups > 1 && filters.shape[0] == groups && filters.shape[1] == 1;
    Kernel kernel{byte_inputs(node, is_depthwise ? kChannelsLast : kAnyStrides), kChannelsLast};
    if (packer == nullptr) {
        return kernel;
    }
    if (is_depthwise) {
        const auto* weights = packed_weights<std::int16_t>(
            node, "depthwise bytes", {kWeightZeroPointInput}, DepthwiseByteConvolution::packed_size(filters), *packer,
            [&](std::int16_t* packed, ThreadPool&) {
                DepthwiseByteConvolution::pack(filters, node.input(1)->constant().data(),
                                               weight_zero_points(node, groups), packed);
            });
        kernel.prepare =
            std::bind_front(prepare_byte_convolution<DepthwiseByteConvolution, const std::int16_t*>, weights);
        return kernel;
    }
    kernel.prepare = std::bind_front(prepare_byte_convolution<ByteConvolution, ByteWeights>,
                                     pack_byte_filters(node, filters, groups, *packer));
    return kernel;
}

Routine prepare_block_matmul(const BlockStrips& weights, const Signature& signature) {
    constexpr int64_t kInt8Accuracy = 4;
    const Attributes& attributes = signature.node.attributes;
    const Geometry& data = signature.inputs[0];
    const PackedBlockMatMul product(data.element_count() / data.shape.back(), data.shape.back(), weights,
                                    attributes.integer("accuracy_level", 0) == kInt8Accuracy, signature.threads);
    const auto multiply = [product](const Operands& operands, void* output, const Epilogue& epilogue) {
        product.run(operands.input<float>(0), static_cast<float*>(output), epilogue, operands.scratch, operands.pool);
    };
    Shape result = data.shape;
    result.back() = weights.columns;
    return with_epilogue(signature, {Geometry::dense(data.type, result), multiply, product.scratch_size()},
                         fused_activation(attributes));
}

Kernel bind_block_matmul(const Node& node, WeightPacker* packer) {
    constexpr size_t kScales = 4;
    constexpr size_t kZeroPoints = 5;
    Kernel kernel{{kRowMajor, kUnread, kRowMajor, residual_access(node), kUnread}, kRowMajor};
    if (packer == nullptr) {
        return kernel;
    }
    const Attributes& attributes = node.attributes;
    const Tensor scales = aligned(node.input(kScales)->constant());
    const BlockFormat format{.depth = attributes.integer("K"),
                             .columns = attributes.integer("N"),
                             .bits = attributes.integer("bits"),
                             .block_size = attributes.integer("block_size"),
                             .codebook = Codebook::kLinear,
                             .scale_type = scales.type(),
                             .zero_point_type = ElementType::kUInt8};
    const Edge* zero_points = node.input(kZeroPoints);
    const BlockWeights::Memory memory{.codes = static_cast<const std::uint8_t*>(node.input(1)->constant().data()),
                                      .scales = scales.data(),
                                      .zero_points = zero_points != nullptr ? zero_points->constant().data() : nullptr};
    const std::string algorithm =
        fmt::format("{}-bit blocks of {} in {} columns", format.bits, format.block_size, format.columns);
    const auto* packed = packed_weights<std::byte>(
        node, algorithm, {kScales, kZeroPoints}, PackedBlockMatMul::packed_size(format, zero_points != nullptr),
        *packer, [&](std::byte* strips, ThreadPool& pool) {
            PackedBlockMatMul::pack(BlockWeights(format), memory, strips, pool);
        });
    kernel.prepare =
        std::bind_front(prepare_block_matmul, PackedBlockMatMul::strips_in(format, zero_points != nullptr, packed));
    return kernel;
}

}  // namespace

std::vector<Binding> packed_product_bindings() {
    return {
        {"FusedQuantizedMatMul", bind_byte_matmul},
        {"FusedQuantizedConv", bind_byte_convolution},
        {"FusedBlockMatMul", bind_block_matmul},
    };
}

}  // namespace sardonyx::cpu
