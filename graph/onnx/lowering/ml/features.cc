// The operators of ai.onnx.ml that scale, fill and arrange numeric features. All are spelled out in standard ones.

#include <cmath>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"
#include "graph/onnx/lowering/ml/scores.h"
#include "graph/ops/axes.h"

namespace sardonyx {
namespace ml {
namespace {

/// A list with one element for all features, or one for each, in the type of `data`.
Edge* per_feature(const Tensor& list, Edge* data, Builder& builder) {
    return builder.cast(builder.constant(list.element_count() == 1 ? reshaped(list, {}) : list), data->facts.type);
}

/// Fails in a run where a list of several elements has broadcast a single feature.
Edge* with_shape_of(Edge* data, Edge* result, Builder& builder) {
    const Dim features = data->facts.dim(-1);
    const bool cannot_broadcast = features.is_constant() && features.value() != 1;
    return cannot_broadcast ? result : builder.reshape(result, builder.add("Shape", {data}));
}

Edge* with_two_axes_or_more(Edge* data, Builder& builder) {
    return data->facts.rank() >= 2 ? data : add_standard("Expand", {data, builder.integers({1, 1})}, {}, builder);
}

Outputs array_feature_extractor(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    Edge* positions = builder.reshape(node.input(1), builder.integers({-1}));
    return {with_two_axes_or_more(pick(data, positions, builder), builder)};
}

Outputs binarizer(const SourceNode& node, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    Edge* data = is_float(type) ? node.input(0) : builder.cast(node.input(0), ElementType::kFloat64);
    Edge* threshold = builder.scalar(node.attributes.real("threshold", 0), data);
    return {builder.cast(builder.add("Greater", {data, threshold}), type)};
}

/// The first `width` features of each row, with zeros for those that it lacks.
Edge* with_width(Edge* rows, int64_t width, Builder& builder) {
    require(width >= 0, "an input cannot have {} features", width);
    if (rows->facts.dim(1) == width) {
        return rows;
    }
    Edge* padded = builder.add("Pad", {rows, builder.integers({0, 0, 0, width})});
    return builder.add("Slice", {padded, builder.integers({0}), builder.integers({width}), builder.integers({1})});
}

Outputs feature_vectorizer(const SourceNode& node, Builder& builder) {
    const Integers& widths = node.attributes.integers("inputdimensions");
    require(widths.size() == node.inputs.size(), "inputdimensions lists {} sizes for {} inputs", widths.size(),
            node.inputs.size());
    std::vector<Edge*> parts;
    for (size_t index = 0; index < widths.size(); ++index) {
        Edge* data = with_two_axes_or_more(builder.cast(node.input(index), ElementType::kFloat32), builder);
        parts.push_back(with_width(builder.add("Flatten", {data}), widths[index], builder));
    }
    return {builder.add("Concat", parts, AlongAxis(1))};
}

Edge* find_missing(Edge* data, const Attributes& attributes, Builder& builder) {
    if (!is_float(data->facts.type)) {
        const Integers marker{attributes.integer("replaced_value_int64", 0)};
        return builder.add("Equal", {data, builder.constant(tensor_from_integers(data->facts.type, {}, marker))});
    }
    const float marker = attributes.real("replaced_value_float", 0);
    return std::isnan(marker) ? builder.add("IsNaN", {data})
                              : builder.add("Equal", {data, builder.scalar(marker, data)});
}

Outputs imputer(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    const std::string_view name = is_float(data->facts.type) ? "imputed_value_floats" : "imputed_value_int64s";
    Edge* substitutes = per_feature(required_list(node.attributes, {name}), data, builder);
    Edge* result = builder.add("Where", {find_missing(data, node.attributes, builder), substitutes, data});
    return {with_shape_of(data, result, builder)};
}

Edge* norm_of_rows(Edge* data, std::string_view norm, Builder& builder) {
    Edge* axes = builder.integers({-1});
    if (norm == "MAX") {
        return builder.add("ReduceMax", {data, axes});
    }
    if (norm == "L1") {
        return builder.add("ReduceSum", {builder.add("Abs", {data}), axes});
    }
    require(norm == "L2", "there is no norm '{}'", norm);
    return builder.add("Sqrt", {builder.add("ReduceSum", {builder.add("Mul", {data, data}), axes})});
}

Outputs row_normalizer(const SourceNode& node, Builder& builder) {
    Edge* data = builder.cast(node.input(0), ElementType::kFloat32);
    Edge* norm = norm_of_rows(data, node.attributes.text("norm", "MAX"), builder);
    Edge* is_zero = builder.add("Equal", {norm, builder.scalar(0, norm)});
    return {builder.add("Div", {data, builder.add("Where", {is_zero, builder.scalar(1, norm), norm})})};
}

Outputs scaler(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    Edge* result = data->facts.type == ElementType::kFloat64 ? data : builder.cast(data, ElementType::kFloat32);
    if (const std::optional<Tensor> offset = find_list(node.attributes, {"offset"})) {
        result = builder.add("Sub", {result, per_feature(*offset, result, builder)});
    }
    if (const std::optional<Tensor> scale = find_list(node.attributes, {"scale"})) {
        result = builder.add("Mul", {result, per_feature(*scale, result, builder)});
    }
    return {with_shape_of(data, builder.cast(result, ElementType::kFloat32), builder)};
}

}  // namespace
}  // namespace ml

std::vector<Lowering> ml_feature_lowerings() {
    return {
        {"ArrayFeatureExtractor", ml::array_feature_extractor, kMlDomain},
        {"Binarizer", ml::binarizer, kMlDomain},
        {"FeatureVectorizer", ml::feature_vectorizer, kMlDomain},
        {"Imputer", ml::imputer, kMlDomain},
        {"Normalizer", ml::row_normalizer, kMlDomain},
        {"Scaler", ml::scaler, kMlDomain},
    };
}

}  // namespace sardonyx
