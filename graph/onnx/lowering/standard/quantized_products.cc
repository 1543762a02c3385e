// Every integer product becomes a MatMul or a Conv of int8 codes, followed by what a dynamically quantised file
// spells out itself: a Cast, a Mul by the scales, and perhaps an Add or a QuantizeLinear.

#include "core/fail.h"
#include "core/tensor/narrow_types.h"
#include "graph/onnx/lowering/casts.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/onnx/lowering/quantized_forms.h"
#include "graph/onnx/lowering/shared_attributes.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/quantized/quantization.h"

namespace sardonyx {
namespace {

struct Codes {
    Edge* edge;
    Edge* zero_point;  ///< It may be null.
};

std::vector<Edge*> integer_inputs(Codes left, Codes right, Builder& builder) {
    return ProductInputs{.data = left.edge,
                         .weights = right.edge,
                         .weight_zero_points = zero_point_or_zero(right.zero_point, right.edge->facts.type, builder),
                         .data_zero_point = zero_point_or_zero(left.zero_point, left.edge->facts.type, builder)}
        .list();
}

Edge* integer_sums(Codes left, Codes right, Builder& builder) {
    return builder.add("MatMul", integer_inputs(left, right, builder), MatMulParameters{{WeightFormat::kInt8}});
}

Edge* convolved_sums(const SourceNode& node, Codes images, Codes filters, Builder& builder) {
    ConvParameters conv = read_conv(node.attributes);
    conv.form.weights = WeightFormat::kInt8;
    return builder.add("Conv", integer_inputs(images, filters, builder), conv);
}

Edge* as_float32(Edge* edge, Builder& builder) {
    return cast_any(edge, ElementType::kFloat32, builder);
}

/// A scale or zero point as float32. One of a single element becomes a scalar, so that it adds no axis to a result.
Edge* real_parameter(Edge* parameter, Builder& builder) {
    Edge* real = as_float32(parameter, builder);
    const std::optional<Dims>& shape = real->facts.shape;
    return shape && !shape->empty() && product(*shape) == 1 ? builder.reshape(real, builder.integers({})) : real;
}

/// The same for a parameter of the left operand or the result, where a vector has an element for each row.
Edge* row_parameter(Edge* parameter, Builder& builder) {
    Edge* real = real_parameter(parameter, builder);
    if (const std::optional<size_t> rank = real->facts.rank()) {
        return *rank == 1 ? builder.add("Unsqueeze", {real, builder.integers({1})}) : real;
    }
    Edge* one = builder.integers({1});
    Edge* is_vector = builder.cast(builder.add("Equal", {rank_vector(real, builder), one}), ElementType::kInt64);
    return builder.add("Unsqueeze", {real, builder.add("Expand", {one, is_vector})});
}

/// Gives a scalar, or a vector with an element for each filter, the axes that broadcast it against the result.
Edge* filter_parameter(Edge* parameter, Edge* filters, Builder& builder) {
    if (const std::optional<size_t> rank = filters->facts.rank(); rank >= 2) {
        Integers sizes(*rank - 1, 1);
        sizes.front() = -1;
        return builder.reshape(parameter, builder.integers(sizes));
    }
    Edge* spatial_axes = builder.add("Sub", {rank_vector(filters, builder), builder.integers({2})});
    Edge* ones = builder.add("Expand", {builder.integers({1}), spatial_axes});
    return builder.reshape(parameter, builder.add("Concat", {builder.integers({-1}), ones}, AlongAxis(0)));
}

Edge* scaled_sums(Edge* sums, Edge* scale, Builder& builder) {
    return builder.add("Mul", {as_float32(sums, builder), scale});
}

Edge* product_scale(Edge* left_scale, Edge* right_scale, Builder& builder) {
    return builder.add("Mul", {row_parameter(left_scale, builder), real_parameter(right_scale, builder)});
}

/// `numbers` are in units of the result's scale already. A vector of zero points has one for each row.
Edge* rounded_codes(Edge* numbers, Edge* zero_point, Builder& builder) {
    return builder.add("QuantizeLinear", {numbers, builder.scalar(1, numbers), zero_point},
                       QuantizationParameters{.output_type = zero_point->facts.type, .axis = -2});
}

Outputs matmul_integer(const SourceNode& node, Builder& builder) {
    return {integer_sums({node.input(0), node.optional_input(2)}, {node.input(1), node.optional_input(3)}, builder)};
}

Outputs conv_integer(const SourceNode& node, Builder& builder) {
    return {convolved_sums(node, {node.input(0), node.optional_input(2)}, {node.input(1), node.optional_input(3)},
                           builder)};
}

Edge* float8_sums(Codes left, Codes right, Builder& builder) {
    Edge* rows = builder.add("Sub", {as_float32(left.edge, builder), row_parameter(left.zero_point, builder)});
    Edge* columns = builder.add("Sub", {as_float32(right.edge, builder), real_parameter(right.zero_point, builder)});
    return builder.add("MatMul", {rows, columns});
}

Outputs qlinear_matmul(const SourceNode& node, Builder& builder) {
    const Codes left{node.input(0), node.input(2)};
    const Codes right{node.input(3), node.input(5)};
    const bool has_float8 = is_narrow_float(left.edge->facts.type) || is_narrow_float(right.edge->facts.type);
    Edge* sums = has_float8 ? float8_sums(left, right, builder) : integer_sums(left, right, builder);
    Edge* scale = product_scale(node.input(1), node.input(4), builder);
    scale = builder.add("Div", {scale, row_parameter(node.input(6), builder)});
    return {rounded_codes(scaled_sums(sums, scale, builder), node.input(7), builder)};
}

/// The rank of a convolution with its channels last, which a Transpose has to know at load.
size_t known_convolution_rank(const SourceNode& node) {
    if (node.attributes.has("kernel_shape")) {
        return node.attributes.integers("kernel_shape").size() + 2;
    }
    const std::optional<size_t> rank = node.input(3)->facts.rank();
    require(rank.has_value(), "with 'channels_last', the weights need a declared shape or a 'kernel_shape'");
    return *rank;
}

Outputs qlinear_conv(const SourceNode& node, Builder& builder) {
    const bool channels_last = node.attributes.flag("channels_last");
    const size_t rank = channels_last ? known_convolution_rank(node) : 0;
    Edge* input = channels_last ? channels_to_front(node.input(0), rank, builder) : node.input(0);
    Edge* filters = node.input(3);
    Edge* sums = convolved_sums(node, {input, node.input(2)}, {filters, node.input(5)}, builder);
    if (Edge* bias = node.optional_input(8)) {
        sums = builder.add("Add", {sums, filter_parameter(bias, filters, builder)});
    }
    Edge* scale = builder.add("Div", {builder.add("Mul", {node.input(1), node.input(4)}), node.input(6)});
    Edge* numbers = scaled_sums(sums, filter_parameter(scale, filters, builder), builder);
    Edge* codes = rounded_codes(numbers, node.input(7), builder);
    return {channels_last ? channels_to_back(codes, rank, builder) : codes};
}

Outputs qgemm(const SourceNode& node, Builder& builder) {
    const auto operand = [&](size_t index, std::string_view flag) {
        // Even the identity makes sure of a matrix.
        const Integers permutation = node.attributes.flag(flag) ? Integers{1, 0} : Integers{0, 1};
        return Codes{builder.transpose(node.input(index), permutation), node.optional_input(index + 2)};
    };
    const Codes left = operand(0, "transA");
    Edge* sums = integer_sums(left, operand(3, "transB"), builder);
    if (Edge* bias = node.optional_input(6)) {
        sums = builder.add("Add", {sums, bias});
    }
    Edge* left_scale =
        builder.add("Mul", {builder.scalar(node.attributes.real("alpha", 1), node.input(1)), node.input(1)});
    Edge* scale = product_scale(left_scale, node.input(4), builder);
    if (node.optional_input(7) == nullptr) {
        return {scaled_sums(sums, scale, builder)};
    }
    Edge* numbers = scaled_sums(sums, builder.add("Div", {scale, real_parameter(node.input(7), builder)}), builder);
    return {
        rounded_codes(numbers, zero_point_or_zero(node.optional_input(8), left.edge->facts.type, builder), builder)};
}

Edge* with_bias(Edge* numbers, Edge* bias, Builder& builder) {
    return bias != nullptr ? builder.add("Add", {numbers, as_float32(bias, builder)}) : numbers;
}

Outputs matmul_integer_to_float(const SourceNode& node, Builder& builder) {
    Edge* sums =
        integer_sums({node.input(0), node.optional_input(4)}, {node.input(1), node.optional_input(5)}, builder);
    Edge* numbers = scaled_sums(sums, product_scale(node.input(2), node.input(3), builder), builder);
    return {builder.cast(with_bias(numbers, node.optional_input(6), builder), node.input(2)->facts.type)};
}

Outputs dynamic_quantize_matmul(const SourceNode& node, Builder& builder) {
    const std::vector<Edge*> left = builder.add_node("DynamicQuantizeLinear", {node.input(0)}, {}, 3).outputs();
    Edge* sums = integer_sums({left[0], left[2]}, {node.input(1), node.optional_input(3)}, builder);
    Edge* scale = builder.add("Mul", {left[1], real_parameter(node.input(2), builder)});
    return {with_bias(scaled_sums(sums, scale, builder), node.optional_input(4), builder)};
}

MatMulParameters block_product(const SourceNode& node, int64_t bits, Codebook codebook) {
    return {.form = {WeightFormat::kBlocks},
            .blocks = {.depth = node.attributes.integer("K"),
                       .columns = node.attributes.integer("N"),
                       .bits = bits,
                       .block_size = node.attributes.integer("block_size"),
                       .codebook = codebook,
                       .scale_type = node.input(2)->facts.type}};
}

Outputs matmul_n_bits(const SourceNode& node, Builder& builder) {
    if (node.attributes.flag("weight_prepacked")) {
        fail(ErrorCode::kNotImplemented, "weights that are prepacked for a GPU are not supported");
    }
    constexpr int64_t kInt8Accuracy = 4;
    MatMulParameters matmul = block_product(node, node.attributes.integer("bits", 4), Codebook::kLinear);
    matmul.may_quantize_data = node.attributes.integer("accuracy_level", 0) == kInt8Accuracy;
    const ProductInputs inputs{.data = node.input(0),
                               .weights = node.input(1),
                               .bias = node.optional_input(5),
                               .scales = node.input(2),
                               .weight_zero_points = node.optional_input(3),
                               .block_indices = node.optional_input(4)};
    if (inputs.weight_zero_points != nullptr) {
        matmul.blocks.zero_point_type = inputs.weight_zero_points->facts.type;
    }
    return {builder.add("MatMul", inputs.list(), matmul)};
}

Outputs matmul_bnb4(const SourceNode& node, Builder& builder) {
    if (!node.attributes.flag("transB", true)) {
        fail(ErrorCode::kNotImplemented, "transB=0, which serves the backward pass of training, is not supported");
    }
    const int64_t kind = node.attributes.integer("quant_type");
    require(kind == 0 || kind == 1, "attribute 'quant_type' must be 0 or 1, not {}", kind);
    const ProductInputs inputs{.data = node.input(0), .weights = node.input(1), .scales = node.input(2)};
    return {builder.add("MatMul", inputs.list(),
                        block_product(node, 4, kind == 0 ? Codebook::kFloat4 : Codebook::kNormalFloat4))};
}

}  // namespace

std::vector<Lowering> quantized_product_lowerings() {
    return {
        {"MatMulInteger", matmul_integer},
        {"ConvInteger", conv_integer},
        {"QLinearMatMul", qlinear_matmul},
        {"QLinearConv", qlinear_conv},
        {"QLinearConv", qlinear_conv, kContribDomain},
        {"QGemm", qgemm, kContribDomain},
        {"MatMulIntegerToFloat", matmul_integer_to_float, kContribDomain},
        {"DynamicQuantizeMatMul", dynamic_quantize_matmul, kContribDomain},
        {"MatMulNBits", matmul_n_bits, kContribDomain},
        {"MatMulBnb4", matmul_bnb4, kContribDomain},
    };
}

}  // namespace sardonyx
