#include "graph/onnx/format/value_types.h"

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx {
namespace {

void require_supported(bool condition, const ValueType& inner, std::string_view container) {
    if (!condition) {
        fail(ErrorCode::kNotImplemented, "{} of {} is not supported", container, to_string(inner));
    }
}

}  // namespace

ValueType decode_type(const proto::Type& type) {
    if (type.has_sequence_type()) {
        ValueType member = decode_type(type.sequence_type().elem_type());
        require_supported(member.container.kind != Value::Kind::kSequence && !member.container.is_optional, member,
                          "a sequence");
        member.container.kind = Value::Kind::kSequence;
        return member;
    }
    if (type.has_map_type()) {
        const ValueType values = decode_type(type.map_type().value_type());
        require_supported(values.container.is_tensor(), values, "a map");
        return {values.element_type, {Value::Kind::kMap, element_type_from_number(type.map_type().key_type())}};
    }
    if (type.has_optional_type()) {
        ValueType held = decode_type(type.optional_type().elem_type());
        held.container.is_optional = true;
        return held;
    }
    require(type.has_tensor_type(), "its type is not declared as a tensor, a sequence, a map or an optional");
    return {element_type_from_number(type.tensor_type().elem_type())};
}

}  // namespace sardonyx
