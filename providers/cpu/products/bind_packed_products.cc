// Products whose quantised weights are packed at load.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cpu/quantized/block_packing.h"
#include "kernels/cpu/quantized/byte_convolution.h"
#include "kernels/cpu/quantized/packed_block_matmul.h"
#include "providers/cpu/products/fused_product.h"
#include "providers/cpu/products/quantized_products.h"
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
    std::vector<int64_t> zero_points = to_integers(node.input(kWeightZeroPointsInput)->constant());
    zero_points.resize(columns, zero_points.front());
    return zero_points;
}

/// `codes` has the axes of the format.
ByteWeights pack_bytes(const Node& node, const Geometry& codes, const void* elements, WeightPacker& packer) {
    const ByteWeights::Format format{codes.shape[0], codes.shape[1], codes.shape[2], codes.shape[3]};
    const std::string algorithm = fmt::format("bytes {} by {}", to_string(codes.shape), to_string(codes.strides));
    const std::byte* packed = nullptr;
    const auto keep = [&](size_t size, FunctionRef<void(std::byte*)> fill) {
        packed = packed_weights<std::byte>(node, algorithm, {kWeightZeroPointsInput}, static_cast<int64_t>(size),
                                           packer, [&](std::byte* memory, ThreadPool&) { fill(memory); });
    };
    ByteWeights::pack(codes, elements, weight_zero_points(node, format.groups * format.columns), packer.pool(), keep);
    return {format, packed};
}

template <typename Algorithm>
Routine byte_routine(const Signature& signature, const EpilogueStages& stages, const Geometry& result,
                     Algorithm algorithm) {
    const bool has_column_scales = signature.has(kScalesInput) && signature.inputs[kScalesInput].element_count() > 1;
    const ByteOperands fixed{.output_type = signature.output.type,
                             .scale_step = has_column_scales ? 1 : 0,
                             .output_coding = stages.coding ? byte_coding(*stages.coding) : ByteCoding()};
    const BareProduct bare{result, algorithm.scratch_size(), std::is_same_v<Algorithm, ByteConvolution>};
    auto multiply = [product = std::move(algorithm), fixed](const Operands& operands, void* output,
                                                            const Epilogue& epilogue) {
        ByteOperands own = fixed;
        own.input = operands.input<std::uint8_t>(0);
        own.zero_point = *operands.input<std::uint8_t>(kDataZeroPointInput);
        own.scales = operands.input<float>(kScalesInput);
        own.epilogue = epilogue;
        own.output = output;
        product.run(own, operands.scratch, operands.pool);
    };
    return with_epilogue(signature, stages, bare, std::move(multiply));
}

std::vector<Access> byte_inputs(Access data, const EpilogueStages& stages) {
    return {data, kUnread, kRowMajor, operand_access(stages), kRowMajor, kUnread, kRowMajor};
}

template <typename Algorithm, typename Weights>
auto byte_convolution(const EpilogueStages& stages, const Weights& weights) {
    return [=](const Signature& signature) {
        const ConvolutionShape shape = convolution_shape(signature);
        return byte_routine(signature, stages, shape.channels_last_output(signature.output.type),
                            Algorithm(shape, weights, signature.threads));
    };
}

ByteWeights pack_byte_filters(const Node& node, const Geometry& filters, int64_t groups, WeightPacker& packer) {
    const void* elements = node.input(1)->constant().data();
    const int64_t taps = element_count(filters.shape.from(2));
    const bool is_dilated =
        std::ranges::any_of(conv_parameters(node).window.dilations, [](int64_t step) { return step != 1; });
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

const std::int16_t* pack_depthwise_filters(const Node& node, const Geometry& filters, WeightPacker& packer) {
    const auto pack = [&](std::int16_t* packed, ThreadPool& /*pool*/) {
        DepthwiseByteConvolution::pack(filters, node.input(kWeightsInput)->constant().data(),
                                       weight_zero_points(node, filters.shape[0]), packed);
    };
    return packed_weights<std::int16_t>(node, "depthwise bytes", {kWeightZeroPointsInput},
                                        DepthwiseByteConvolution::packed_size(filters), packer, pack);
}

BlockStrips pack_blocks(const Node& node, const BlockFormat& format, WeightPacker& packer) {
    const Tensor scales = aligned(node.input(kScalesInput)->constant());
    const Edge* zero_points = node.input(kWeightZeroPointsInput);
    const BlockWeights::Memory memory{
        .codes = static_cast<const std::uint8_t*>(node.input(kWeightsInput)->constant().data()),
        .scales = scales.data(),
        .zero_points = zero_points != nullptr ? zero_points->constant().data() : nullptr};
    const std::string algorithm = fmt::format("{}-bit {} blocks of {} in {} columns", format.bits,
                                              name_of(format.codebook), format.block_size, format.columns);
    const BlockPacking packing(BlockWeights(format), memory, packer.pool());
    const auto pack = [&](std::byte* strips, ThreadPool& pool) { packing.pack(strips, pool); };
    return packing.strips_in(packed_weights<std::byte>(node, algorithm, {kScalesInput, kWeightZeroPointsInput},
                                                       packing.size(), packer, pack));
}

}  // namespace

Kernel bind_packed_int8_matmul(const Node& node, WeightPacker* packer) {
    const EpilogueStages stages = stages_of(node);
    Kernel kernel{byte_inputs(kRowMajor, stages), kRowMajor};
    if (packer == nullptr) {
        return kernel;
    }
    const Tensor& codes = node.input(kWeightsInput)->constant();
    const Geometry stored = geometry_of(codes);
    const Geometry matrix = matmul_parameters(node).transposes_weights ? stored.transposed(Shape{1, 0}) : stored;
    const int64_t depth = matrix.shape[0];
    const int64_t columns = matrix.shape[1];
    const ByteConvolution one_row({.input = Geometry::dense(node.input(0)->facts.type, {1, depth}), .filters = columns},
                                  pack_bytes(node, matrix.broadcast_to({1, 1, depth, columns}), codes.data(), *packer),
                                  1);
    kernel.prepare = [=](const Signature& signature) {
        const int64_t rows = signature.inputs[0].element_count() / depth;
        return byte_routine(signature, stages, matrix_result(signature, columns),
                            one_row.with_rows(rows, signature.threads));
    };
    return kernel;
}

Kernel bind_packed_int8_conv(const Node& node, WeightPacker* packer) {
    const ConvParameters& conv = conv_parameters(node);
    const EpilogueStages stages = stages_of(node);
    const bool is_depthwise = conv.is_depthwise(node.input(kWeightsInput)->facts);
    Kernel kernel{byte_inputs(is_depthwise ? kChannelsLast : kAnyStrides, stages), kChannelsLast};
    if (packer == nullptr) {
        return kernel;
    }
    const Geometry filters = geometry_of(node.input(kWeightsInput)->constant());
    if (is_depthwise) {
        kernel.prepare =
            byte_convolution<DepthwiseByteConvolution>(stages, pack_depthwise_filters(node, filters, *packer));
    } else {
        kernel.prepare =
            byte_convolution<ByteConvolution>(stages, pack_byte_filters(node, filters, conv.groups, *packer));
    }
    return kernel;
}

Kernel bind_packed_block_matmul(const Node& node, WeightPacker* packer) {
    const MatMulParameters& matmul = matmul_parameters(node);
    const EpilogueStages stages = stages_of(node);
    Kernel kernel{{kRowMajor, kUnread, kRowMajor, operand_access(stages), kUnread}, kRowMajor};
    if (packer == nullptr) {
        return kernel;
    }
    kernel.prepare = [stages, weights = pack_blocks(node, matmul.blocks, *packer), depth = matmul.blocks.depth,
                      may_quantize = matmul.may_quantize_data](const Signature& signature) {
        const PackedBlockMatMul product(signature.inputs[0].element_count() / depth, depth, weights, may_quantize,
                                        signature.threads);
        const auto multiply = [product](const Operands& operands, void* output, const Epilogue& epilogue) {
            product.run(operands.input<float>(0), static_cast<float*>(output), epilogue, operands.scratch,
                        operands.pool);
        };
        return with_epilogue(signature, stages, {matrix_result(signature, weights.columns), product.scratch_size()},
                             multiply);
    };
    return kernel;
}

}  // namespace sardonyx::cpu
