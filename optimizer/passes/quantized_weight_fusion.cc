// Keeps quantised weights as they are where float32 data meets them: in matrix products and in embeddings.

#include <bit>
#include <limits>

#include "core/rounding.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"
#include "optimizer/passes/quantized_patterns.h"

namespace sardonyx {
namespace {

constexpr int64_t kLeastBlockSize = 16;

/// Weights with one scale for a whole column get a copy of it for each block of this size.
constexpr int64_t kUsualBlockSize = 128;

bool is_packable(const Match& match, const Target& target) {
    const Node& node = match.root();
    const MatMulParameters& matmul = matmul_parameters(node);
    const BlockFormat& blocks = matmul.blocks;
    const auto is_fixed = [&](size_t input) {
        return node.input(input) == nullptr || node.input(input)->is_constant();
    };
    const ElementType type = node.output()->facts.type;
    const bool has_kernel = type == ElementType::kFloat32 || target.wants_fused("MatMul", type);
    // The shape function has checked the weights only if it has given a shape.
    return matmul.form.weights == WeightFormat::kBlocks && blocks.bits >= 4 &&
           (blocks.codebook == Codebook::kLinear || blocks.depth % blocks.block_size == 0) && blocks.depth > 0 &&
           blocks.columns > 0 && blocks.zero_point_type == ElementType::kUInt8 && is_fixed(kWeightsInput) &&
           is_fixed(kScalesInput) && is_fixed(kWeightZeroPointsInput) && node.input(kBlockIndicesInput) == nullptr &&
           has_kernel && node.output()->facts.shape;
}

Rule constant_blocks(const Target& target) {
    return {any_variant_of("MatMul"), [&target](const Match& match) { return is_packable(match, target); },
            [](const Match& match, Builder& builder) {
                return add_with_weights(match.root(), WeightFormat::kPackedBlocks, match.root().inputs(), builder);
            }};
}

bool has_short_codes(const Match& match) {
    const ElementType type = match["weights"]->facts.type;
    return (is_byte_code(type) || type == ElementType::kInt4 || type == ElementType::kUInt4) &&
           match["weight_scales"]->facts.type == ElementType::kFloat32 &&
           match["real_weights"]->facts.type == ElementType::kFloat32 && match["real_weights"]->facts.shape;
}

/// The blocks along the depth, or zero if there are none. Nothing if the scales vary in a way that blocks cannot.
std::optional<int64_t> given_block_size(const Match& match, size_t columns) {
    const Node& node = match.node("real_weights");
    const auto& quantization = node.parameters.as<QuantizationParameters>();
    const int64_t size = quantization.block_size;
    if (size == 0) {
        return varies_only_along(node, columns) ? std::optional(size) : std::nullopt;
    }
    const bool is_along_depth = (quantization.axis + 2) % 2 != static_cast<int64_t>(columns);
    const bool fits =
        size >= kLeastBlockSize && size <= 1 << 12 && std::has_single_bit(static_cast<std::uint64_t>(size));
    return is_along_depth && fits ? std::optional(size) : std::nullopt;
}

/// A matrix of codes or scales, or the one number or the one row that stands for such a matrix.
class ColumnReader {
public:
    ColumnReader(const Tensor& tensor, size_t column_axis) : bytes_(static_cast<const std::uint8_t*>(tensor.data())) {
        if (tensor.element_count() > 1) {
            const bool is_matrix = tensor.shape().size() == 2;
            column_stride_ = is_matrix && column_axis == 0 ? tensor.shape()[1] : 1;
            step_stride_ = !is_matrix ? 0 : column_axis == 0 ? 1 : tensor.shape()[1];
        }
        is_nibble_ = bit_width(tensor.type()) == 4;
        const bool is_signed = tensor.type() == ElementType::kInt8 || tensor.type() == ElementType::kInt4;
        sign_bit_ = is_signed ? 1 << (bit_width(tensor.type()) - 1) : 0;
    }

    [[nodiscard]] int64_t index(int64_t column, int64_t step) const {
        return column * column_stride_ + step * step_stride_;
    }

    /// Writes `count` codes of a column as unsigned ones, into zeros.
    void copy_codes(int64_t column, int64_t count, std::uint8_t* packed) const {
        for (int64_t step = 0; step < count; ++step) {
            const int64_t source = index(column, step);
            if (is_nibble_) {
                packed[step / 2] |= ((bytes_[source / 2] >> (source % 2 * 4) & 0xF) ^ sign_bit_) << (step % 2 * 4);
            } else {
                packed[step] = bytes_[source] ^ sign_bit_;
            }
        }
    }

private:
    const std::uint8_t* bytes_;
    int64_t column_stride_ = 0;
    int64_t step_stride_ = 0;
    bool is_nibble_;
    int sign_bit_;
};

/// Lays the weights out column by column, as a `BlockFormat` has them.
Edge* as_block_product(const Match& match, Builder& builder) {
    const size_t axis = column_axis(match).value();
    const Tensor& weights = match["weights"]->constant();
    const int64_t columns = weights.shape()[axis];
    const int64_t depth = weights.shape()[1 - axis];
    const auto bits = static_cast<int64_t>(bit_width(weights.type()));
    const int64_t given = given_block_size(match, axis).value();
    const int64_t block_size = given > 0 ? given : depth % kUsualBlockSize == 0 ? kUsualBlockSize : 2 * kLeastBlockSize;
    const int64_t blocks = ceil_divide(depth, block_size);

    Tensor codes(ElementType::kUInt8, {columns, blocks * block_size * bits / 8});
    Tensor zero_points(ElementType::kUInt8, {columns, ceil_divide(blocks * bits, 8)});
    Tensor scales(ElementType::kFloat32, {columns, blocks});
    const Tensor given_scales = aligned(match["weight_scales"]->constant());
    const ColumnReader code_reader(weights, axis);
    const ColumnReader zero_point_reader(match["weight_zero_points"]->constant(), axis);
    const ColumnReader scale_reader(given_scales, axis);
    const std::span<float> scale_values = scales.mutable_values<float>();
    const std::span<const float> given_values = given_scales.values<float>();
    for (int64_t column = 0; column < columns; ++column) {
        code_reader.copy_codes(column, depth, &codes.mutable_values<std::uint8_t>()[column * codes.shape()[1]]);
        zero_point_reader.copy_codes(column, blocks,
                                     &zero_points.mutable_values<std::uint8_t>()[column * zero_points.shape()[1]]);
        for (int64_t block = 0; block < blocks; ++block) {
            scale_values[column * blocks + block] = given_values[scale_reader.index(column, block)];
        }
    }
    const ProductInputs inputs{.data = match["data"],
                               .weights = builder.constant(codes),
                               .scales = builder.constant(scales),
                               .weight_zero_points = builder.constant(zero_points)};
    return builder.add(
        "MatMul", inputs.list(),
        MatMulParameters{.form = {WeightFormat::kPackedBlocks}, .blocks = {depth, columns, bits, block_size}});
}

Rule dequantized_blocks() {
    return {op("MatMul", {any("data"), dequantized_matrix()}),
            [](const Match& match) {
                const std::optional<size_t> axis = column_axis(match);
                return axis && has_short_codes(match) && given_block_size(match, *axis);
            },
            as_block_product, true};
}

bool is_embedding(const Match& match) {
    const Node& node = match.node("real_weights");
    const bool has_blocks = node.parameters.as<QuantizationParameters>().block_size > 0;
    return match["weights"]->facts.rank() == 2 && has_short_codes(match) &&
           match.root().parameters.as<AlongAxis>().axis == 0 && match["weights"]->constant().element_count() > 0 &&
           (has_blocks ? match["weight_scales"]->facts.rank() == 2 : varies_only_along(node, 0));
}

Edge* as_gathered_blocks(const Match& match, Builder& builder) {
    const auto& quantization = match.node("real_weights").parameters.as<QuantizationParameters>();
    const int64_t block_size = quantization.block_size;
    const auto as_matrix = [&](const Tensor& tensor) {
        const auto rows = static_cast<int64_t>(tensor.element_count());
        return builder.constant(block_size > 0 ? tensor : reshaped(tensor, {rows, 1}));
    };
    Edge* zero_points = match["weight_zero_points"];
    if (has_one_element(zero_points)) {
        const QuantizationParameters to_float{.output_type = ElementType::kFloat32};
        Edge* code = builder.constant(reshaped(zero_points->constant(), {}));
        Edge* zero = builder.constant(Tensor(code->facts.type, {}));
        zero_points =
            builder.add("DequantizeLinear", {code, builder.scalar(1, match["weight_scales"]), zero}, to_float);
    } else {
        zero_points = as_matrix(zero_points->constant());
    }
    return builder.add(
        "GatherBlockQuantized",
        {match["weights"], builder.cast(match["indices"], ElementType::kInt64),
         as_matrix(match["weight_scales"]->constant()), zero_points},
        GatherBlocksParameters{.bits = static_cast<int64_t>(bit_width(match["weights"]->facts.type)),
                               .block_size = block_size > 0 ? block_size : std::numeric_limits<int64_t>::max(),
                               .gather_axis = 0,
                               .quantize_axis = block_size > 0 ? quantization.axis : 1});
}

Rule dequantized_embedding() {
    return {op("Gather", {dequantized_weights(), any("indices")}),
            [](const Match& match) {
                const bool same_count = match["weight_scales"]->constant().element_count() ==
                                        match["weight_zero_points"]->constant().element_count();
                return is_embedding(match) && (same_count || has_one_element(match["weight_zero_points"]));
            },
            as_gathered_blocks, true};
}

}  // namespace

void fuse_quantized_weights(Graph& graph, const Target& target, Tally& tally) {
    std::vector<NamedRule> rules{
        {"dequantized_embedding", fusion(target, "GatherBlockQuantized", dequantized_embedding())}};
    if (target.wants_weights(WeightFormat::kPackedBlocks)) {
        rules.push_back({"constant_blocks", constant_blocks(target)});
        rules.push_back({"dequantized_blocks", dequantized_blocks()});
    }
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
