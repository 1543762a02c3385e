// Keeps values in 8-bit codes between quantised products. Each rule removes one QuantizeLinear.

#include <numeric>

#include "graph/ops/quantized/byte_arithmetic.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"
#include "optimizer/passes/quantized_patterns.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

Pattern quantized(const Pattern& numbers) {
    return op("QuantizeLinear", {numbers.as("numbers"), constant("scale"), constant("zero_point")});
}

Pattern dequantized(std::string_view name) {
    return op("DequantizeLinear").as(name);
}

/// Of a QuantizeLinear or a DequantizeLinear whose coding is fixed.
LinearCoding coding_of(const Node& conversion) {
    const Facts& zero_point = conversion.input(2)->facts;
    return {zero_point.type, static_cast<float>(conversion.input(1)->facts.single_number().value()),
            static_cast<std::int32_t>(zero_point.single_number().value())};
}

/// The DequantizeLinear nodes of a match may have other readers, but the operator between them and the root may not.
bool is_between_codes(const Match& match) {
    const Edge* numbers = match["numbers"];
    const bool is_private = numbers == match["left"] || (numbers->uses().size() == 1 && !numbers->is_graph_output());
    return is_private && has_fixed_coding(match.root()) && has_fixed_coding(match.node("left")) &&
           (match["right"] == nullptr || has_fixed_coding(match.node("right")));
}

Rule quantized_product(const Target& target) {
    return {quantized(either({any_variant_of("MatMul"), any_variant_of("Conv")})),
            [&target](const Match& match) {
                const Node& product = match.node("numbers");
                return product_form(product).weights == WeightFormat::kPackedInt8 && has_fixed_coding(match.root()) &&
                       target.wants_program(product.op().name, epilogue_with(product, coding_of(match.root())));
            },
            [](const Match& match, Builder& builder) {
                return add_with_step(match.node("numbers"), coding_of(match.root()), nullptr, builder);
            }};
}

Rule quantized_arithmetic() {
    const Pattern left = dequantized("left");
    const Pattern right = dequantized("right");
    return {quantized(either({left + right, left * right})), is_between_codes,
            [](const Match& match, Builder& builder) {
                const ByteArithmeticParameters codings{coding_of(match.node("left")), coding_of(match.node("right")),
                                                       coding_of(match.root())};
                return builder.add(match.node("numbers").is("Add") ? "QuantizedAdd" : "QuantizedMul",
                                   {match.node("left").input(0), match.node("right").input(0)}, codings);
            },
            true};
}

bool keeps_coding(const Match& match) {
    const auto same = [&](size_t input) {
        const Facts& before = match.node("left").input(input)->facts;
        const Facts& after = match.root().input(input)->facts;
        return before.type == after.type && before.single_number() == after.single_number();
    };
    return is_between_codes(match) && same(1) && same(2);
}

/// The operator between the two conversions, if there is one, applied to something else.
Edge* applied_to(Edge* data, const Match& match, Builder& builder) {
    if (match["numbers"] == match["left"]) {
        return data;
    }
    const Node& node = match.node("numbers");
    std::vector<Edge*> inputs = node.inputs();
    inputs.front() = data;
    return builder.add_like(node, inputs).output();
}

Rule moved_codes() {
    const Pattern data = dequantized("left");
    std::vector<Pattern> alternatives{data};
    for (const std::string_view name : {"MaxPool", "Transpose", "Flatten", "Squeeze"}) {
        alternatives.push_back(op(name, {data}));
    }
    for (const std::string_view name : {"Reshape", "Squeeze", "Unsqueeze"}) {
        alternatives.push_back(op(name, {data, any("sizes")}));
    }
    return {
        quantized(either(alternatives)), keeps_coding,
        [](const Match& match, Builder& builder) { return applied_to(match.node("left").input(0), match, builder); },
        true};
}

/// The same three nodes make the table, from every code in turn.
Edge* as_lookup(const Match& match, Builder& builder) {
    const Node& before = match.node("left");
    Tensor every_code(before.input(0)->facts.type, {256});
    auto* const bytes = static_cast<std::uint8_t*>(every_code.mutable_data());
    std::iota(bytes, bytes + every_code.element_count(), 0);
    Edge* numbers = builder.add("DequantizeLinear", {builder.constant(every_code), before.input(1), before.input(2)},
                                before.parameters);
    Edge* table =
        builder.add("QuantizeLinear", {applied_to(numbers, match, builder), match["scale"], match["zero_point"]},
                    match.root().parameters);
    return builder.add("LookUpCodes", {before.input(0), table});
}

Rule quantized_function() {
    const Pattern data = dequantized("left");
    std::vector<Pattern> alternatives{data, op("Clip", {data, scalar("min"), scalar("max")})};
    for (const std::string_view name :
         {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Swish", "Gelu", "Erf"}) {
        alternatives.push_back(op(name, {data}));
    }
    return {quantized(either(alternatives)),
            [](const Match& match) { return is_between_codes(match) && !match.node("left").input(0)->is_constant(); },
            as_lookup, true};
}

}  // namespace

void fuse_requantizations(Graph& graph, const Target& target, Tally& tally) {
    std::vector<NamedRule> rules;
    if (target.wants_fused("LookUpCodes", ElementType::kFloat32)) {
        rules = {
            {"quantized_product", quantized_product(target)},
            {"quantized_arithmetic", quantized_arithmetic()},
            {"moved_codes", moved_codes()},
            {"quantized_function", quantized_function()},
        };
    }
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
