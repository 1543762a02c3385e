// Products with quantised operands.
//
// QuantizedMatMul and QuantizedConv take two operands of 8-bit codes and then the zero points of each, and give exact
// int32 sums. Scales, biases and requantising are nodes of their own, whichever operator the file used, so that one
// pattern finds them all.
//
// BlockQuantizedMatMul multiplies floats by weights that stay in codes of a few bits.
//
// `fused_quantized.h` describes the fused forms of all three.

#include <bit>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/nn/windows.h"
#include "graph/ops/quantized/fused_quantized.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace {

std::vector<Facts> integer_product_types(const Node& node) {
    for (size_t index = 0; index < 2; ++index) {
        const ElementType codes = node.input(index)->facts.type;
        const ElementType zero_point = node.input(index + 2)->facts.type;
        require(codes == ElementType::kInt8 || codes == ElementType::kUInt8, "an operand is {}, not int8 or uint8",
                type_name(codes));
        require(zero_point == codes, "a zero point is {}, but its codes are {}", type_name(zero_point),
                type_name(codes));
    }
    return {{ElementType::kInt32}};
}

/// Zero points must broadcast to their operand, and not vary along the depth.
void check_zero_points(const Dims& zero_points, const Dims& operand, size_t depth_axis) {
    if (!differ(product(zero_points), 1)) {
        return;
    }
    bool fits = zero_points.size() <= operand.size();
    for (size_t index = 0; fits && index < zero_points.size(); ++index) {
        const size_t axis = operand.size() - zero_points.size() + index;
        fits = !differ(zero_points[index], 1) || (axis != depth_axis && !differ(zero_points[index], operand[axis]));
    }
    if (!fits) {
        fail(ErrorCode::kInvalidArgument, "zero points of shape {} do not fit an operand of shape {}",
             to_string(zero_points), to_string(operand));
    }
}

void infer_integer_matmul(Inference& call) {
    const Dims& left = call.shape(0);
    const Dims& right = call.shape(1);
    require(!left.empty() && !right.empty(), "a scalar cannot be multiplied as a matrix");
    const size_t left_batch_axes = std::max<size_t>(left.size(), 2) - 2;
    const size_t right_batch_axes = std::max<size_t>(right.size(), 2) - 2;
    if (differ(left.back(), right[right_batch_axes])) {
        fail(ErrorCode::kInvalidArgument, "shapes {} and {} cannot be multiplied", to_string(left), to_string(right));
    }
    check_zero_points(call.rank(2) == 1 ? Dims{call.shape(2)[0], 1} : call.shape(2), left, left.size() - 1);
    check_zero_points(call.shape(3), right, right_batch_axes);

    Dims shape = broadcast_dims(left.slice(0, left_batch_axes), right.slice(0, right_batch_axes));
    shape.append(left.slice(left_batch_axes, left.size() - 1));
    shape.append(right.from(right_batch_axes + 1));
    call.set_shape(shape);
}

void check_integer_filters(const Inference& call) {
    const Attributes& attributes = call.attributes();
    const Dims& filters = call.shape(1);
    require(filters.size() >= 3 && call.rank(0) == filters.size(),
            "the input has {} axes and the weights {}, but they need the same number, from three", call.rank(0),
            filters.size());
    const int64_t groups = attributes.integer("group", 1);
    require(groups >= 1 && (!filters[0].is_constant() || filters[0].value() % groups == 0),
            "{} filters cannot form {} groups", filters[0].value(), groups);
    const Dim channels = filters[1] * groups;
    require(!channels.is_unknown() && !differ(call.shape(0)[1], channels),
            "the input has {} channels, but the weights need {}", call.shape(0)[1].value(), channels.value());
    require(
        !attributes.has("kernel_shape") || may_be_equal(to_dims(attributes.integers("kernel_shape")), filters.from(2)),
        "attribute 'kernel_shape' differs from the weights");
}

Dims integer_conv_shape(const Inference& call) {
    check_integer_filters(call);
    const Dims& filters = call.shape(1);
    Dims shape{call.shape(0)[0], filters[0]};
    const std::optional<Shape> kernel = to_shape(filters.from(2));
    if (const std::optional<Shape> sizes = to_shape(call.shape(0).from(2)); sizes && kernel) {
        Shape input{1, 1};
        input.append(*sizes);
        for (const WindowAxis& axis : resolve_window(call.attributes(), input, *kernel)) {
            shape.push_back(axis.output_size);
        }
    }
    shape.resize(filters.size());
    return shape;
}

void infer_integer_conv(Inference& call) {
    call.set_shape(integer_conv_shape(call));
    check_zero_points(call.shape(2), {}, 0);
    check_zero_points(call.rank(3) == 1 ? Dims{call.shape(3)[0], 1} : call.shape(3), {call.shape(1)[0], 1}, 1);
}

std::vector<Facts> fused_integer_types(const Node& node) {
    const ElementType numbers = node.input(kScaleInput) != nullptr ? ElementType::kFloat32 : ElementType::kInt32;
    const bool has_coding = node.attributes.has("output_scale");
    return {{has_coding ? element_type_from_number(node.attributes.integer("output_dtype")) : numbers}};
}

/// The rewrites have checked the weights and the quantisation parameters.
void set_fused_shape(Inference& call, const Dims& shape, const Dim& columns) {
    if (call.has(kBiasInput) && differ(product(call.shape(kBiasInput)), columns)) {
        fail(ErrorCode::kInvalidArgument, "the bias has the shape {}, but needs {} elements",
             to_string(call.shape(kBiasInput)), columns.value());
    }
    call.set_shape(call.has(kResidualInput) ? broadcast_dims(shape, call.shape(kResidualInput)) : shape);
}

void set_fused_matmul_shape(Inference& call, const Dim& depth, const Dim& columns) {
    Dims shape = call.shape(0);
    if (shape.empty() || differ(shape.back(), depth)) {
        fail(ErrorCode::kInvalidArgument, "shapes {} and {} cannot be multiplied", to_string(shape),
             to_string(Dims{depth, columns}));
    }
    shape.back() = columns;
    set_fused_shape(call, shape, columns);
}

void infer_fused_integer_matmul(Inference& call) {
    const size_t depth_axis = call.attributes().flag("transpose_right") ? 1 : 0;
    set_fused_matmul_shape(call, call.shape(1)[depth_axis], call.shape(1)[1 - depth_axis]);
}

void infer_fused_integer_conv(Inference& call) {
    set_fused_shape(call, integer_conv_shape(call), call.shape(1)[0]);
}

void infer_fused_block_product(Inference& call) {
    set_fused_matmul_shape(call, call.attributes().integer("K"), call.attributes().integer("N"));
}

std::vector<Facts> block_product_types(const Node& node) {
    const Attributes& attributes = node.attributes;
    constexpr int64_t kMaxSize = int64_t{1} << 29;
    for (const std::string_view name : {"K", "N", "block_size"}) {
        const int64_t size = attributes.integer(name);
        require(size >= 0 && size <= kMaxSize, "attribute '{}' cannot be {}", name, size);
    }
    const int64_t bits = attributes.integer("bits");
    const int64_t block_size = attributes.integer("block_size");
    require(bits == 2 || bits == 4 || bits == 8, "attribute 'bits' must be 2, 4 or 8, not {}", bits);
    require(block_size >= 16 && std::has_single_bit(static_cast<std::uint64_t>(block_size)),
            "attribute 'block_size' must be a power of two from 16, not {}", block_size);

    const auto type_of = [&](size_t index) { return node.input(index)->facts.type; };
    require(type_of(1) == ElementType::kUInt8, "the weights are {}, but must be uint8", type_name(type_of(1)));
    require(is_float(type_of(2)), "a scale cannot be {}", type_name(type_of(2)));
    require(node.input(3) == nullptr || type_of(3) == ElementType::kUInt8 || is_float(type_of(3)),
            "the zero points must be uint8 or floats");
    require(node.input(4) == nullptr || type_of(4) == ElementType::kInt32, "the group indices must be int32");
    return {{type_of(0)}};
}

/// Files hold these inputs either flat or with an axis for the columns in front.
void require_elements(const Inference& call, size_t input, std::string_view what, int64_t rows, int64_t row_length) {
    if (call.has(input) && (differ(product(call.shape(input)), checked_multiply(rows, row_length)) ||
                            (call.rank(input) > 1 && differ(call.shape(input)[0], rows)))) {
        fail(ErrorCode::kInvalidArgument, "the {} have the shape {}, but need {} by {} elements", what,
             to_string(call.shape(input)), rows, row_length);
    }
}

void check_linear_blocks(const Inference& call) {
    const Attributes& attributes = call.attributes();
    const int64_t columns = attributes.integer("N");
    const int64_t bits = attributes.integer("bits");
    const int64_t blocks = ceil_divide(attributes.integer("K"), attributes.integer("block_size"));
    const bool packs_zero_points = call.has(3) && call.input(3).type == ElementType::kUInt8;
    require_elements(call, 1, "weights", columns, blocks * attributes.integer("block_size") * bits / 8);
    require_elements(call, 2, "scales", columns, blocks);
    require_elements(call, 3, "zero points", columns, packs_zero_points ? ceil_divide(blocks * bits, 8) : blocks);
    // The indices may cover the padding of the last block too.
    if (call.has(4) && differ(product(call.shape(4)), blocks * attributes.integer("block_size"))) {
        require_elements(call, 4, "group indices", attributes.integer("K"), 1);
    }
}

/// The inputs are the left operand, codes, scales, zero points, group indices and a bias. The attribute `codebook` is
/// `linear`, `fp4` or `nf4`, and `cpu::BlockWeights` describes how each lies in memory.
void infer_block_product(Inference& call) {
    const Attributes& attributes = call.attributes();
    const int64_t depth = attributes.integer("K");
    const int64_t columns = attributes.integer("N");
    Dims shape = call.shape(0);
    if (shape.empty() || differ(shape.back(), depth)) {
        fail(ErrorCode::kInvalidArgument, "the input has the shape {}, but K is {}", to_string(shape), depth);
    }
    if (attributes.text("codebook") == "linear") {
        check_linear_blocks(call);
    } else {
        require_elements(call, 1, "weights", ceil_divide(depth * columns, 2), 1);
        require_elements(call, 2, "scales", ceil_divide(depth * columns, attributes.integer("block_size")), 1);
    }
    require_elements(call, 5, "biases", columns, 1);
    shape.back() = columns;
    call.set_shape(shape);
}

}  // namespace

std::vector<Operator> quantized_product_operators() {
    const InputRule any_or_none = optional(kAnyTensor);
    const std::vector fused_inputs{kAnyTensor, kAnyTensor, any_or_none, any_or_none,
                                   kAnyTensor, kAnyTensor, any_or_none};
    return {
        {.name = "FusedQuantizedMatMul",
         .inputs = fused_inputs,
         .output_types = fused_integer_types,
         .infer = infer_fused_integer_matmul,
         .operations = matmul_operations,
         .internal = true},
        {.name = "FusedQuantizedConv",
         .inputs = fused_inputs,
         .output_types = fused_integer_types,
         .infer = infer_fused_integer_conv,
         .operations = convolution_operations,
         .internal = true},
        {.name = "FusedBlockMatMul",
         .inputs = {kData, kAnyTensor, kOptionalData, kOptionalData, kAnyTensor, any_or_none},
         .data_types = is_float,
         .infer = infer_fused_block_product,
         .operations = matmul_operations,
         .internal = true},
        {.name = "QuantizedMatMul",
         .inputs = {kAnyTensor, kAnyTensor, kAnyTensor, kAnyTensor},
         .output_types = integer_product_types,
         .infer = infer_integer_matmul,
         .operations = matmul_operations,
         .internal = true},
        {.name = "QuantizedConv",
         .inputs = {kAnyTensor, kAnyTensor, kAnyTensor, kAnyTensor},
         .output_types = integer_product_types,
         .infer = infer_integer_conv,
         .operations = convolution_operations,
         .internal = true},
        {.name = "BlockQuantizedMatMul",
         .inputs = {kData, kAnyTensor, kAnyTensor, optional(kAnyTensor), optional(kAnyTensor), kOptionalData},
         .data_types = [](ElementType type) { return is_float(type) && type != ElementType::kFloat64; },
         .output_types = block_product_types,
         .infer = infer_block_product,
         .operations = matmul_operations,
         .internal = true},
    };
}

}  // namespace sardonyx
