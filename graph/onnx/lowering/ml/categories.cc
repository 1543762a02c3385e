// The operators of ai.onnx.ml that look keys up: the encoders, and those that read or make maps.

#include <limits>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"
#include "graph/onnx/lowering/ml/scores.h"
#include "graph/ops/axes.h"
#include "graph/ops/ml/lookups.h"

namespace sardonyx {
namespace ml {
namespace {

/// For each element, its position among the keys. One that is not there gets their count, or fails the run.
Edge* positions_among(const Tensor& keys, Edge* data, bool must_find, Builder& builder) {
    const bool has_strings = keys.type() == ElementType::kString;
    require(has_strings == (data->facts.type == ElementType::kString) &&
                is_float(keys.type()) == is_float(data->facts.type),
            "the input is {}, but the keys are {}", type_name(data->facts.type), type_name(keys.type()));
    const KeyParameters lookup{keys, must_find};
    if (has_strings) {
        return builder.add("FindStrings", {data}, lookup);
    }
    const ElementType key_type = is_float(keys.type()) ? ElementType::kFloat64 : ElementType::kInt64;
    return builder.add("FindNumbers", {builder.cast(data, key_type)}, lookup);
}

/// The values, and after them the one for keys that are not listed.
Tensor with_default(const Tensor& values, const Attributes& attributes) {
    const std::optional<Tensor> given = find_list(attributes, {"default_tensor"});
    require(!given || (given->type() == values.type() && given->element_count() == 1),
            "default_tensor must be one element of type {}", type_name(values.type()));
    const int64_t count = values.shape()[0] + 1;
    if (values.type() == ElementType::kString) {
        std::vector<std::string> texts(values.values<std::string>().begin(), values.values<std::string>().end());
        texts.emplace_back(given ? given->values<std::string>()[0] : attributes.text("default_string", "_Unused"));
        return string_vector(texts);
    }
    if (is_float(values.type())) {
        std::vector<double> reals = to_doubles(values);
        reals.push_back(given ? to_doubles(*given)[0] : attributes.real("default_float", -0.0F));
        return tensor_from_doubles(values.type(), {count}, reals);
    }
    Integers integers = to_integers(values);
    integers.push_back(given ? to_integers(*given)[0] : attributes.integer("default_int64", -1));
    return tensor_from_integers(values.type(), {count}, integers);
}

Edge* translate(const SourceNode& node, const Tensor& keys, const Tensor& values, Builder& builder) {
    require(keys.element_count() == values.element_count(), "there are {} keys but {} values", keys.element_count(),
            values.element_count());
    Edge* positions = positions_among(keys, node.input(0), false, builder);
    return pick(builder.constant(with_default(values, node.attributes)), positions, builder);
}

/// From strings to integers or back, by the type of the input.
Edge* translate_either_way(const SourceNode& node, const Tensor& strings, const Tensor& integers, Builder& builder) {
    return node.input(0)->facts.type == ElementType::kString ? translate(node, strings, integers, builder)
                                                             : translate(node, integers, strings, builder);
}

Outputs category_mapper(const SourceNode& node, Builder& builder) {
    return {translate_either_way(node, required_list(node.attributes, {"cats_strings"}),
                                 required_list(node.attributes, {"cats_int64s"}), builder)};
}

Outputs label_encoder(const SourceNode& node, Builder& builder) {
    const Attributes& attributes = node.attributes;
    if (node.opset < 2) {
        const Tensor classes = required_list(attributes, {"classes_strings"});
        return {translate_either_way(node, classes, integer_vector(axis_range(0, classes.element_count())), builder)};
    }
    const Tensor keys = required_list(attributes, {"keys_tensor", "keys_strings", "keys_int64s", "keys_floats"});
    const Tensor values =
        required_list(attributes, {"values_tensor", "values_strings", "values_int64s", "values_floats"});
    return {translate(node, keys, values, builder)};
}

/// A cast alone would put NaN in category zero.
Edge* as_categories(Edge* numbers, Builder& builder) {
    if (is_float(numbers->facts.type)) {
        Edge* unlisted = builder.scalar(-std::numeric_limits<double>::infinity(), numbers);
        numbers = builder.add("Where", {builder.add("IsNaN", {numbers}), unlisted, numbers});
    }
    return builder.cast(numbers, ElementType::kInt64);
}

Outputs one_hot_encoder(const SourceNode& node, Builder& builder) {
    const bool has_strings = node.input(0)->facts.type == ElementType::kString;
    const Tensor categories = required_list(node.attributes, {has_strings ? "cats_strings" : "cats_int64s"});
    Edge* data = has_strings ? node.input(0) : as_categories(node.input(0), builder);
    Edge* positions = positions_among(categories, data, !node.attributes.flag("zeros", true), builder);
    Edge* depth = builder.scalar(static_cast<double>(categories.element_count()), positions);
    Edge* values = builder.constant(tensor_from_doubles(ElementType::kFloat32, {2}, std::array{0.0, 1.0}));
    return {builder.add("OneHot", {positions, depth, values}, AlongAxis(-1))};
}

Outputs dict_vectorizer(const SourceNode& node, Builder& builder) {
    const Tensor keys = required_list(node.attributes, {"string_vocabulary", "int64_vocabulary"});
    return {builder.add("DictVectorizer", node.inputs, KeyParameters{keys})};
}

ElementType cast_target(std::string_view name) {
    if (name == "TO_FLOAT") {
        return ElementType::kFloat32;
    }
    if (name == "TO_INT64") {
        return ElementType::kInt64;
    }
    require(name == "TO_STRING", "there is no cast_to '{}'", name);
    return ElementType::kString;
}

Outputs cast_map(const SourceNode& node, Builder& builder) {
    CastMapParameters cast{.to = cast_target(node.attributes.text("cast_to", "TO_FLOAT"))};
    if (const std::string_view form = node.attributes.text("map_form", "DENSE"); form != "DENSE") {
        require(form == "SPARSE", "there is no map_form '{}'", form);
        const int64_t length = node.attributes.integer("max_map", 1);
        require(length > 0, "max_map is {}, but must be positive", length);
        cast.length = length;
    }
    return {builder.add("CastMap", node.inputs, cast)};
}

Outputs zip_map(const SourceNode& node, Builder& builder) {
    const Tensor keys = required_list(node.attributes, {"classlabels_strings", "classlabels_int64s"});
    return {builder.add("ZipMap", node.inputs, KeyParameters{keys})};
}

}  // namespace
}  // namespace ml

std::vector<Lowering> ml_category_lowerings() {
    return {
        {"CastMap", ml::cast_map, kMlDomain},
        {"CategoryMapper", ml::category_mapper, kMlDomain},
        {"DictVectorizer", ml::dict_vectorizer, kMlDomain},
        {"LabelEncoder", ml::label_encoder, kMlDomain},
        {"OneHotEncoder", ml::one_hot_encoder, kMlDomain},
        {"ZipMap", ml::zip_map, kMlDomain},
    };
}

}  // namespace sardonyx
