// Operators that draw random numbers. The engine's own forms take their shape as an input.

#include "graph/ops/math/random.h"
#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"

namespace sardonyx {
namespace {

RandomParameters read_random(const SourceNode& node) {
    RandomParameters random;
    node.attributes.read("seed", random.seed);
    node.attributes.read("low", random.low);
    node.attributes.read("high", random.high);
    node.attributes.read("mean", random.mean);
    node.attributes.read("scale", random.scale);
    node.attributes.read("sample_size", random.samples);
    return random;
}

Edge* draw(std::string_view op, Edge* sizes, ElementType type, const SourceNode& node, Builder& builder) {
    RandomParameters random = read_random(node);
    random.type = type;
    return builder.add(op, {sizes}, random);
}

Outputs random_of_shape(const SourceNode& node, Builder& builder) {
    Edge* sizes = builder.integers(node.attributes.integers("shape"));
    return {draw(node.op, sizes, node.attributes.element_type("dtype", ElementType::kFloat32), node, builder)};
}

Outputs random_like(const SourceNode& node, Builder& builder) {
    const std::string_view op = node.op == "RandomNormalLike" ? "RandomNormal" : "RandomUniform";
    Edge* example = node.input(0);
    return {draw(op, builder.add("Shape", {example}), node.attributes.element_type("dtype", example->facts.type), node,
                 builder)};
}

Outputs bernoulli(const SourceNode& node, Builder& builder) {
    Edge* chances = widened_to_float32(node.input(0), builder);
    Edge* drawn = draw("RandomUniform", builder.add("Shape", {chances}), chances->facts.type, node, builder);
    return {builder.cast(builder.add("Less", {drawn, chances}),
                         node.attributes.element_type("dtype", node.input(0)->facts.type))};
}

Outputs multinomial(const SourceNode& node, Builder& builder) {
    const ElementType type = node.attributes.element_type("dtype", ElementType::kInt32);
    require(type == ElementType::kInt32 || type == ElementType::kInt64, "attribute 'dtype' cannot be {}",
            type_name(type));
    return {builder.cast(builder.add(node.op, node.inputs, read_random(node)), type)};
}

/// The share of elements that a Dropout zeroes, as a float64 scalar. Null if that is certain to be none.
Edge* dropped_share(const SourceNode& node, Builder& builder) {
    const auto number = [&](double value) { return builder.constant(scalar_tensor(ElementType::kFloat64, value)); };
    const auto as_scalar = [&](Edge* edge) { return builder.reshape(edge, builder.integers({})); };
    if (node.opset < 7) {
        return node.attributes.flag("is_test") ? nullptr : number(node.attributes.real("ratio", 0.5F));
    }
    Edge* ratio = node.optional_input(1);
    Edge* training = node.optional_input(2);
    if (training == nullptr || training->facts.single_number() == 0) {
        return nullptr;
    }
    ratio = ratio != nullptr ? as_scalar(builder.cast(ratio, ElementType::kFloat64)) : number(0.5);
    return builder.add("Where", {as_scalar(training), ratio, number(0)});
}

Outputs dropout(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    const ElementType mask_type = node.opset < 10 ? data->facts.type : ElementType::kBool;
    Edge* share = dropped_share(node, builder);
    if (share == nullptr && !node.wants(1)) {
        return {data};
    }
    Edge* sizes = builder.add("Shape", {data});
    if (share == nullptr) {
        return {data, builder.add("Expand", {builder.constant(scalar_tensor(mask_type, 1)), sizes})};
    }
    RandomParameters random;
    if (node.attributes.has("seed")) {
        random.seed = static_cast<float>(node.attributes.integer("seed"));
    }
    Edge* mask = builder.add("DropoutMask", {sizes, share}, random);
    Edge* wide = data->facts.type == ElementType::kFloat64 ? data : builder.cast(data, ElementType::kFloat32);
    Edge* kept_share = builder.cast(builder.add("Sub", {builder.scalar(1, share), share}), wide->facts.type);
    Edge* result = builder.add("Where", {mask, builder.add("Div", {wide, kept_share}), builder.scalar(0, wide)});
    return {builder.cast(result, data->facts.type), node.wants(1) ? builder.cast(mask, mask_type) : nullptr};
}

}  // namespace

std::vector<Lowering> random_lowerings() {
    return {
        {"RandomNormal", random_of_shape},
        {"RandomUniform", random_of_shape},
        {"RandomNormalLike", random_like},
        {"RandomUniformLike", random_like},
        {"Bernoulli", bernoulli},
        {"Multinomial", multinomial},
        {"Dropout", dropout},
    };
}

}  // namespace sardonyx
