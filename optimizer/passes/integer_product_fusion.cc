// Finds the products of 8-bit codes with constant weights, in QDQ form and in operator form, and their scales.

#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"
#include "optimizer/passes/quantized_patterns.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

constexpr WeightFormat kPacked = WeightFormat::kPackedInt8;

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

bool are_filters(const Edge& weights, const Node& conv) {
    const Tensor& filters = weights.constant();
    const int64_t groups = conv_parameters(conv).groups;
    return filters.shape().size() >= 3 && filters.element_count() > 0 && groups >= 1 &&
           filters.shape()[0] % groups == 0;
}

std::vector<Edge*> inputs_in_codes(const Match& match, Builder& builder) {
    Edge* scales = builder.add("Mul", {as_vector(match["scale"], builder), as_vector(match["weight_scales"], builder)});
    return ProductInputs{.data = match["codes"],
                         .weights = match["weights"],
                         .bias = match["bias"],
                         .scales = scales,
                         .weight_zero_points = match["weight_zero_points"],
                         .data_zero_point = match["zero_point"]}
        .list();
}

Rule dequantized_conv() {
    const Pattern data = dequantized_data();
    const Pattern filters = dequantized_weights();
    return {
        either({op("Conv", {data, filters}), op("Conv", {data, filters, any("bias")})}),
        [](const Match& match) { return are_filters(*match["weights"], match.root()) && are_byte_operands(match, 0); },
        [](const Match& match, Builder& builder) {
            return add_with_weights(match.root(), kPacked, inputs_in_codes(match, builder), builder);
        },
        true};
}

Rule dequantized_matmul() {
    return {op("MatMul", {dequantized_data(), dequantized_matrix()}),
            [](const Match& match) { return are_byte_operands(match, column_axis(match)); },
            [](const Match& match, Builder& builder) {
                return builder.add("MatMul", inputs_in_codes(match, builder),
                                   MatMulParameters{.form = {kPacked}, .transposes_weights = column_axis(match) == 0});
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

bool has_packable_matrix(const Node& matmul) {
    const Edge* weights = matmul.input(kWeightsInput);
    return weights->facts.rank() == 2 && weights->constant().element_count() > 0 &&
           is_per_column(matmul.input(kWeightZeroPointsInput), weights->facts, -1);
}

bool has_packable_filters(const Node& conv) {
    const Edge* weights = conv.input(kWeightsInput);
    const Edge* zero_points = conv.input(kWeightZeroPointsInput);
    return are_filters(*weights, conv) &&
           (has_one_element(zero_points) ||
            (zero_points->facts.rank() == 1 && zero_points->facts.dim(0) == weights->facts.dim(0)));
}

Rule constant_weights(std::string_view name, bool (*is_packable)(const Node&)) {
    return {any_variant_of(name),
            [is_packable](const Match& match) {
                const Node& product = match.root();
                return product_form(product).weights == WeightFormat::kInt8 &&
                       product.input(kWeightsInput)->is_constant() &&
                       product.input(kWeightZeroPointsInput)->is_constant() &&
                       has_one_element(product.input(kDataZeroPointInput)) && is_packable(product);
            },
            [](const Match& match, Builder& builder) {
                return add_with_weights(match.root(), kPacked, match.root().inputs(), builder);
            }};
}

bool scales_columns(const Match& match) {
    const Node& product = match.node("sums");
    if (product_form(product).weights != kPacked) {
        return false;
    }
    const Facts& sums = match["sums"]->facts;
    const int64_t axis = product.is("Conv") ? 1 - std::ssize(product.input(kWeightsInput)->constant().shape()) : -1;
    return sums.type == ElementType::kInt32 && match["scale"]->facts.type == ElementType::kFloat32 &&
           is_per_column(match["scale"], sums, axis) &&
           (match["bias"] == nullptr ||
            (is_per_column(match["bias"], sums, axis) && match["bias"]->facts.dim(axis) == sums.dim(axis)));
}

Rule scaled_sums() {
    const Pattern sums = either({any_variant_of("MatMul"), any_variant_of("Conv")}).as("sums");
    return {op("Cast", {either({sums, sums + any("bias")})}) * any("scale"), scales_columns,
            [](const Match& match, Builder& builder) {
                const Node& product = match.node("sums");
                std::vector<Edge*> inputs = product.inputs();
                inputs[kScalesInput] =
                    has_one_element(match["scale"]) ? match["scale"] : as_vector(match["scale"], builder);
                if (match["bias"] != nullptr) {
                    Edge* bias =
                        builder.add("Mul", {builder.cast(match["bias"], ElementType::kFloat32), match["scale"]});
                    inputs[kBiasInput] = as_vector(bias, builder);
                }
                return builder.add_like(product, inputs).output();
            }};
}

}  // namespace

void fuse_integer_products(Graph& graph, const Target& target, Tally& tally) {
    std::vector<NamedRule> rules;
    if (target.wants_weights(kPacked)) {
        rules = {
            {"dequantized_conv", dequantized_conv()},
            {"dequantized_matmul", dequantized_matmul()},
            {"integer_conv", constant_weights("Conv", has_packable_filters)},
            {"integer_matmul", constant_weights("MatMul", has_packable_matrix)},
            {"scaled_sums", scaled_sums()},
        };
    }
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
