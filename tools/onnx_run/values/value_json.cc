#include "tools/onnx_run/values/value_json.h"

#include <fmt/core.h>

#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::Tensor;
using sardonyx::Value;

/// Takes the elements from `next` on.
Json nest(const Tensor& tensor, std::size_t axis, std::size_t& next) {
    if (axis == tensor.shape().size()) {
        return element_as_json(tensor, next++);
    }
    Json::array_t members(tensor.shape()[axis]);
    for (Json& member : members) {
        member = nest(tensor, axis + 1, next);
    }
    return members;
}

}  // namespace

Json describe_as_json(std::string_view name, const Value& value) {
    if (value.kind() == Value::Kind::kTensor) {
        const Tensor& tensor = value.tensor();
        return {{"name", name}, {"type", type_name(tensor.type())}, {"shape", tensor.shape()}};
    }
    return {{"name", name}, {"type", split(type_and_shape(value), ' ').front()}};
}

Json data_as_json(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor: {
            std::size_t next = 0;
            return nest(value.tensor(), 0, next);
        }
        case Value::Kind::kSequence:
            return json_array(value.elements(), data_as_json);
        case Value::Kind::kMap: {
            Json fields = Json::object();
            for (std::size_t index = 0; index < value.map_keys().element_count(); ++index) {
                fields[unquoted_text(element_as_json(value.map_keys(), index))] =
                    element_as_json(value.map_values(), index);
            }
            return fields;
        }
        default:
            return {};
    }
}

Json element_as_json(const Tensor& tensor, std::size_t index) {
    const Element element = element_at(tensor, index);
    if (tensor.type() == sardonyx::ElementType::kFloat32) {
        return *parse_real(fmt::format("{}", static_cast<float>(std::get<double>(element))));
    }
    return std::visit([](auto value) { return Json(value); }, element);
}

}  // namespace onnx_run
