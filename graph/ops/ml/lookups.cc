// Operators that look keys up, and that read or make maps.

#include "graph/ops/ml/lookups.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_string(ElementType type) {
    return type == ElementType::kString;
}

bool is_wide_number(ElementType type) {
    return type == ElementType::kInt64 || type == ElementType::kFloat64;
}

void infer_positions(Inference& call) {
    call.set_shape(call.shape(0));
}

/// The type of the values in the map that is the first input.
ElementType mapped_type(const Node& node, ElementType key_type) {
    const Facts& map = node.input(0)->facts;
    const bool has_plain_values = is_string(map.type) || is_number(map.type);
    if (map.container != Container{Value::Kind::kMap, key_type} || !has_plain_values) {
        fail(ErrorCode::kInvalidArgument, "the input is {}, but must be a map with keys of type {}",
             to_string(map.value_type()), type_name(key_type));
    }
    return map.type;
}

std::vector<Facts> vectorized_map(const Node& node) {
    const Tensor& keys = node.parameters.as<KeyParameters>().keys;
    return {{.type = mapped_type(node, keys.type()), .shape = Dims{1, keys.shape()[0]}}};
}

std::vector<Facts> converted_map(const Node& node) {
    const ElementType type = mapped_type(node, ElementType::kInt64);
    require(is_string(type) || type == ElementType::kFloat32, "the map's values are {}, but must be strings or floats",
            type_name(type));
    const auto& cast = node.parameters.as<CastMapParameters>();
    return {{.type = cast.to, .shape = Dims{1, cast.length ? Dim(*cast.length) : Dim()}}};
}

std::vector<Facts> zipped_maps(const Node& node) {
    const ElementType type = node.input(0)->facts.type;
    require(type == ElementType::kFloat32, "the input is {}, but must be float", type_name(type));
    return {{.type = type, .container = {Value::Kind::kSequence, node.parameters.as<KeyParameters>().keys.type()}}};
}

}  // namespace

std::vector<Operator> ml_lookup_operators() {
    return {
        // Each element becomes its last position among the keys. One that is not there becomes their count, or is an
        // error under `must_find`.
        {.name = "FindNumbers",
         .inputs = {kData},
         .data_types = is_wide_number,
         .result_type = always<ElementType::kInt64>,
         .infer = infer_positions,
         .internal = true},
        {.name = "FindStrings",
         .inputs = {kData},
         .data_types = is_string,
         .result_type = always<ElementType::kInt64>,
         .infer = infer_positions,
         .eager = true,
         .internal = true},

        {.name = "DictVectorizer",
         .inputs = {kAnyValue},
         .output_types = vectorized_map,
         .eager = true,
         .internal = true},
        {.name = "CastMap", .inputs = {kAnyValue}, .output_types = converted_map, .eager = true, .internal = true},
        {.name = "ZipMap", .inputs = {kAnyTensor}, .output_types = zipped_maps, .eager = true, .internal = true},
    };
}

}  // namespace sardonyx
