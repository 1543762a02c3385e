// Finds the products of 8-bit codes with constant weights, in QDQ form and in operator form, and their scales.

#include "graph/ops/math/epilogue.h"
#include "graph/ops/quantized/fused_quantized.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/quantized_patterns.h"

namespace sardonyx {
namespace {

constexpr std::string_view kMatMul = "FusedQuantizedMatMul";
constexpr std::string_view kConv = "FusedQuantizedConv";

Edge* as_vector(Edge* edge, Builder& builder) {
    return builder.reshape(edge, builder.integers({-1}));
}

Pattern dequantized_data() {
    return op("DequantizeLinear", {any("codes"), any("scale"), any("zero_point")}).as("data");
}

bool are_byte_operands(const Match& match, std::optional<size_t> columns) {
    return columns && is_byte_conversion(match.node("data")) && has_one_element(match["scale"]) &&
           has_one_element(match["zero_point"]) && is_byte_conversion(match.node("real_weights")) &&
           varies_only_along(match.node("real_weights"), *columns);
}

bool are_filters(const Match& match) {
    const Tensor& filters = match["weights"]->constant();
    const int64_t groups = match.root().attributes.integer("group", 1);
    return filters.shape().size() >= 3 && filters.element_count() > 0 && groups >= 1 &&
           filters.shape()[0] % groups == 0;
}

Edge* dequantized_product(std::string_view op, const Match& match, const Attributes& attributes, Builder& builder) {
    Edge* scales = builder.add("Mul", {as_vector(match["scale"], builder), as_vector(match["weight_scales"], builder)});
    return builder.add(op,
                       {match["codes"], match["weights"], match.root().input(kBiasInput), nullptr, match["zero_point"],
                        match["weight_zero_points"], scales},
                       attributes);
}

Rule dequantized_conv() {
    const Pattern data = dequantized_data();
    const Pattern filters = dequantized_weights();
    return {either({op("Conv", {data, filters}), op("Conv", {data, filters, any("bias")})}),
            [](const Match& match) { return are_filters(match) && are_byte_operands(match, 0); },
            [](const Match& match, Builder& builder) {
                return dequantized_product(kConv, match, match.root().attributes, builder);
            },
            true};
}

Rule dequantized_matmul() {
    return {op("MatMul", {dequantized_data(), dequantized_matrix()}),
            [](const Match& match) { return are_byte_operands(match, column_axis(match)); },
            [](const Match& match, Builder& builder) {
                return dequantized_product(kMatMul, match, {{"transpose_right", column_axis(match) == 0 ? 1 : 0}},
                                           builder);
            },
            true};
}

/// Whether a parameter has one element, or one for each position of an axis that counts from the end of `result`, and
/// adds no axis to that.
bool is_per_column(const Edge* parameter, const Facts& result, int64_t axis) {
    const Facts& facts = parameter->facts;
    return facts.shape && (facts.shape->empty() || facts.rank() <= result.rank()) &&
           (has_one_element(parameter) ||
            (facts.dim(axis) == result.dim(axis) && product(*facts.shape) == result.dim(axis)));
}

bool has_packable_matrix(const Match& match) {
    const Edge* weights = match["weights"];
    return weights->facts.rank() == 2 && weights->constant().element_count() > 0 &&
           is_per_column(match["weight_zero_points"], weights->facts, -1);
}

bool has_packable_filters(const Match& match) {
    const Edge* zero_points = match["weight_zero_points"];
    return are_filters(match) &&
           (has_one_element(zero_points) ||
            (zero_points->facts.rank() == 1 && zero_points->facts.dim(0) == match["weights"]->facts.dim(0)));
}

Rule constant_weights(std::string_view plain, std::string_view fused, bool (*is_packable)(const Match&)) {
    return {op(plain, {any("codes"), constant("weights"), any("zero_point"), constant("weight_zero_points")}),
            [is_packable](const Match& match) { return has_one_element(match["zero_point"]) && is_packable(match); },
            [fused](const Match& match, Builder& builder) {
                return builder.add(fused,
                                   {match["codes"], match["weights"], nullptr, nullptr, match["zero_point"],
                                    match["weight_zero_points"]},
                                   match.root().attributes);
            }};
}

bool scales_columns(const Match& match) {
    const Node& product = match.node("sums");
    const Facts& sums = match["sums"]->facts;
    const int64_t axis = product.is(kConv) ? 1 - std::ssize(product.input(1)->constant().shape()) : -1;
    return sums.type == ElementType::kInt32 && match["scale"]->facts.type == ElementType::kFloat32 &&
           is_per_column(match["scale"], sums, axis) &&
           (match["bias"] == nullptr ||
            (is_per_column(match["bias"], sums, axis) && match["bias"]->facts.dim(axis) == sums.dim(axis)));
}

Rule scaled_sums() {
    const Pattern sums = either({op(kMatMul), op(kConv)}).as("sums");
    return {op("Cast", {either({sums, sums + any("bias")})}) * any("scale"), scales_columns,
            [](const Match& match, Builder& builder) {
                const Node& product = match.node("sums");
                std::vector<Edge*> inputs = product.inputs();
                inputs.push_back(has_one_element(match["scale"]) ? match["scale"] : as_vector(match["scale"], builder));
                if (match["bias"] != nullptr) {
                    Edge* bias =
                        builder.add("Mul", {builder.cast(match["bias"], ElementType::kFloat32), match["scale"]});
                    inputs[kBiasInput] = as_vector(bias, builder);
                }
                return builder.add(product.op().name, inputs, product.attributes);
            }};
}

}  // namespace

void fuse_integer_products(Graph& graph, const Target& target, Tally& tally) {
    std::vector<NamedRule> rules;
    if (target.wants_fused(kMatMul, ElementType::kFloat32) && target.wants_fused(kConv, ElementType::kFloat32)) {
        rules = {
            {"dequantized_conv", dequantized_conv()},
            {"dequantized_matmul", dequantized_matmul()},
            {"integer_conv", constant_weights("QuantizedConv", kConv, has_packable_filters)},
            {"integer_matmul", constant_weights("QuantizedMatMul", kMatMul, has_packable_matrix)},
            {"scaled_sums", scaled_sums()},
        };
    }
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
