#include "graph/ops/products/matmul.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace {

void check_block_format(const BlockFormat& blocks) {
    constexpr int64_t kMaxSize = int64_t{1} << 29;
    for (const auto& [name, size] :
         {std::pair("K", blocks.depth), {"N", blocks.columns}, {"block_size", blocks.block_size}}) {
        require(size >= 0 && size <= kMaxSize, "attribute '{}' cannot be {}", name, size);
    }
    require(blocks.bits == 2 || blocks.bits == 4 || blocks.bits == 8, "attribute 'bits' must be 2, 4 or 8, not {}",
            blocks.bits);
    require(blocks.block_size >= 16 && std::has_single_bit(static_cast<std::uint64_t>(blocks.block_size)),
            "attribute 'block_size' must be a power of two from 16, not {}", blocks.block_size);
}

void check_block_types(const Node& node, const BlockFormat& blocks) {
    const ElementType data = node.input(0)->facts.type;
    const ElementType codes = node.input(kWeightsInput)->facts.type;
    const Edge* indices = node.input(kBlockIndicesInput);
    require(is_float(data) && data != ElementType::kFloat64,
            "a product with weights in blocks does not take elements of type {}", type_name(data));
    require(codes == ElementType::kUInt8, "the weights are {}, but must be uint8", type_name(codes));
    require(is_float(blocks.scale_type), "a scale cannot be {}", type_name(blocks.scale_type));
    require(blocks.zero_point_type == ElementType::kUInt8 || is_float(blocks.zero_point_type),
            "the zero points must be uint8 or floats");
    require(indices == nullptr || indices->facts.type == ElementType::kInt32, "the group indices must be int32");
}

std::vector<Facts> matmul_types(const Node& node) {
    if (const MatMulParameters& matmul = matmul_parameters(node); matmul.form.has_blocks()) {
        check_block_format(matmul.blocks);
        check_block_types(node, matmul.blocks);
    }
    return {{product_type(node)}};
}

/// Files hold these inputs either flat or with an axis for the columns in front.
void require_elements(const Inference& call, size_t input, std::string_view what, int64_t rows, int64_t row_length) {
    if (call.has(input) && (differ(product(call.shape(input)), checked_multiply(rows, row_length)) ||
                            (call.rank(input) > 1 && differ(call.shape(input)[0], rows)))) {
        fail(ErrorCode::kInvalidArgument, "the {} have the shape {}, but need {} by {} elements", what,
             to_string(call.shape(input)), rows, row_length);
    }
}

void check_block_shapes(const Inference& call, const BlockFormat& format) {
    if (call.rank(0) == 0 || differ(call.shape(0).back(), format.depth)) {
        fail(ErrorCode::kInvalidArgument, "the input has the shape {}, but K is {}", to_string(call.shape(0)),
             format.depth);
    }
    require_elements(call, kBiasInput, "biases", format.columns, 1);
    if (format.codebook != Codebook::kLinear) {
        require_elements(call, kWeightsInput, "weights", ceil_divide(format.depth * format.columns, 2), 1);
        require_elements(call, kScalesInput, "scales", ceil_divide(format.depth * format.columns, format.block_size),
                         1);
        return;
    }
    const int64_t blocks = ceil_divide(format.depth, format.block_size);
    const int64_t zero_points =
        format.zero_point_type == ElementType::kUInt8 ? ceil_divide(blocks * format.bits, 8) : blocks;
    require_elements(call, kWeightsInput, "weights", format.columns, blocks * format.block_size * format.bits / 8);
    require_elements(call, kScalesInput, "scales", format.columns, blocks);
    require_elements(call, kWeightZeroPointsInput, "zero points", format.columns, zero_points);
    // The indices may cover the padding of the last block too.
    if (call.has(kBlockIndicesInput) && differ(product(call.shape(kBlockIndicesInput)), blocks * format.block_size)) {
        require_elements(call, kBlockIndicesInput, "group indices", format.depth, 1);
    }
}

/// A vector of zero points for the data has one for each row.
void check_code_shapes(const Inference& call) {
    const Dims& rows = call.shape(kDataZeroPointInput);
    check_zero_points(rows.size() == 1 ? Dims{rows[0], 1} : rows, call.shape(0), call.rank(0) - 1);
    check_zero_points(call.shape(kWeightZeroPointsInput), call.shape(kWeightsInput),
                      std::max<size_t>(call.rank(kWeightsInput), 2) - 2);
}

/// NumPy's rule: a vector is a row on the left and a column on the right, and leading axes broadcast.
Dims product_shape(const Dims& left, const Dims& right) {
    require(!left.empty() && !right.empty(), "a scalar cannot be multiplied as a matrix");
    const Dim& depth = right[right.size() == 1 ? 0 : right.size() - 2];
    if (differ(left.back(), depth)) {
        fail(ErrorCode::kInvalidArgument, "shapes {} and {} cannot be multiplied", to_string(left), to_string(right));
    }
    const auto batch = [](const Dims& shape) {
        return shape.slice(0, shape.size() - std::min<size_t>(shape.size(), 2));
    };
    Dims shape = broadcast_dims(batch(left), batch(right));
    if (left.size() > 1) {
        shape.push_back(left[left.size() - 2]);
    }
    if (right.size() > 1) {
        shape.push_back(right.back());
    }
    return shape;
}

/// The shape that the weights have as a factor, however they are stored.
Dims factor_shape(const Inference& call, const MatMulParameters& matmul) {
    if (matmul.form.has_blocks()) {
        check_block_shapes(call, matmul.blocks);
        return {matmul.blocks.depth, matmul.blocks.columns};
    }
    Dims weights = call.shape(kWeightsInput);
    if (matmul.transposes_weights) {
        require(weights.size() == 2, "the right input must be a matrix");
        std::swap(weights[0], weights[1]);
    }
    return weights;
}

void infer_matmul(Inference& call) {
    const MatMulParameters& matmul = matmul_parameters(call.node());
    const Dims weights = factor_shape(call, matmul);
    const Dims shape = product_shape(call.shape(0), weights);
    if (matmul.form.weights == WeightFormat::kInt8) {
        check_code_shapes(call);
    }
    if (call.has(kBiasInput) && differ(product(call.shape(kBiasInput)), weights.back())) {
        fail(ErrorCode::kInvalidArgument, "the bias has the shape {}, but needs {} elements",
             to_string(call.shape(kBiasInput)), to_string(weights.back()));
    }
    call.set_shape(shape_after_epilogue(call, shape));
}

std::string describe_factor(const MatMulParameters& matmul) {
    if (matmul.form.has_blocks()) {
        const BlockFormat& blocks = matmul.blocks;
        return blocks.codebook == Codebook::kLinear ? fmt::format("[q{}]", blocks.bits)
                                                    : fmt::format("[{}]", name_of(blocks.codebook));
    }
    return describe_weights(matmul.form);
}

std::string matmul_variant(const Node& node) {
    const MatMulParameters& matmul = matmul_parameters(node);
    return describe_factor(matmul) + (node.input(kBiasInput) != nullptr ? "+Bias" : "") +
           describe_epilogue(matmul.form.epilogue);
}

/// The inputs are rows, a matrix for each group, the groups that each row picks, and a bias for each group.
void infer_grouped(Inference& call, size_t depth_axis, int64_t weights_per_element) {
    const Dims& rows = call.shape(0);
    const Dims& weights = call.shape(1);
    const Dims& picks = call.shape(2);
    require(rows.size() == 2 && weights.size() == 3 && picks.size() == 2,
            "the input, the weights and the group indices must have 2, 3 and 2 axes");
    const Dim columns = weights[3 - depth_axis];
    require(!differ(rows[1], weights[depth_axis] * weights_per_element),
            "the rows do not have the length that the weights need");
    require(!differ(rows[0], picks[0]), "there must be one list of group indices for each row");
    require(!call.has(3) || may_be_equal(call.shape(3), {weights[0], columns}),
            "the bias must have a row of results for each group");
    call.set_shape({more_precise(rows[0], picks[0]), picks[1], columns});
}

void infer_grouped_matmul(Inference& call) {
    infer_grouped(call, call.parameters<GroupedMatMulParameters>().transposes_weights ? 2 : 1, 1);
}

/// The weights are [groups, columns, bytes]. Scales and zero points follow the bias, and have the same first two axes.
void infer_grouped_blocks(Inference& call) {
    const auto& blocks = call.parameters<GroupedBlocksParameters>();
    infer_grouped(call, 2, 8 / blocks.bits);
    const Dims& weights = call.shape(1);
    const Dim depth = weights[2] * (8 / blocks.bits);
    require(!differ(depth % blocks.block_size, 0) && !(depth == 0), "the depth must be whole blocks of {}",
            blocks.block_size);
    const Dim count = depth / blocks.block_size;
    require(may_be_equal(call.shape(4), {weights[0], weights[1], count}), "there must be a scale for each block");
    require(!call.has(5) || may_be_equal(call.shape(5), {weights[0], weights[1], ceil_divide(count, 8 / blocks.bits)}),
            "there must be a zero point for each block");
}

std::vector<Facts> grouped_block_types(const Node& node) {
    const auto& blocks = node.parameters.as<GroupedBlocksParameters>();
    check_block_format({.bits = blocks.bits, .block_size = blocks.block_size});
    for (const Edge* codes : {node.input(1), node.input(5)}) {
        require(codes == nullptr || codes->facts.type == ElementType::kUInt8,
                "weights and zero points must be uint8, not {}", codes != nullptr ? type_name(codes->facts.type) : "");
    }
    require(fits_in_float32(node.input(4)->facts.type), "a scale cannot be {}", type_name(node.input(4)->facts.type));
    return {{node.input(0)->facts.type}};
}

double grouped_matmul_operations(const Inference& call) {
    return 2 * static_cast<double>(product(call.outputs().front().shape.value()).value()) *
           static_cast<double>(call.shape(0)[1].value());
}

}  // namespace

std::vector<Operator> matmul_operators() {
    return {
        {.name = "MatMul",
         .inputs = product_input_rules(),
         .data_types = is_number,
         .defaults = MatMulParameters(),
         .output_types = matmul_types,
         .infer = infer_matmul,
         .operations = matmul_operations,
         .variant = matmul_variant},
        {.name = "GroupedMatMul",
         .inputs = {kData, kData, kIndices, kOptionalData},
         .data_types = is_float,
         .infer = infer_grouped_matmul,
         .operations = grouped_matmul_operations},
        {.name = "GroupedBlockMatMul",
         .inputs = {kData, kAnyTensor, kIndices, kOptionalData, kAnyTensor, optional(kAnyTensor)},
         .data_types = [](ElementType type) { return type == ElementType::kFloat32; },
         .output_types = grouped_block_types,
         .infer = infer_grouped_blocks,
         .operations = grouped_matmul_operations,
         .internal = true},
    };
}

}  // namespace sardonyx
