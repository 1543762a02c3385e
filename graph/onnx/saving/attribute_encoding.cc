#include "graph/onnx/saving/attribute_encoding.h"

#include "graph/onnx/format/tensor_codec.h"

namespace sardonyx {
namespace {

proto::Type encode_type(const ValueType& type) {
    proto::Type whole;
    proto::Type* inner = &whole;
    if (type.container.is_optional) {
        inner = inner->mutable_optional_type()->mutable_elem_type();
    }
    if (type.container.kind == Value::Kind::kSequence) {
        inner = inner->mutable_sequence_type()->mutable_elem_type();
    }
    if (type.container.key_type != ElementType::kUndefined) {
        inner->mutable_map_type()->set_key_type(static_cast<int>(type.container.key_type));
        inner = inner->mutable_map_type()->mutable_value_type();
    }
    inner->mutable_tensor_type()->set_elem_type(static_cast<int>(type.element_type));
    return whole;
}

}  // namespace

proto::Attribute encode_attribute(const std::string& name, const Attribute& value) {
    proto::Attribute message;
    message.set_name(name);
    if (const auto* integer = std::get_if<int64_t>(&value)) {
        message.set_type(proto::Attribute::INT);
        message.set_i(*integer);
    } else if (const auto* real = std::get_if<float>(&value)) {
        message.set_type(proto::Attribute::FLOAT);
        message.set_f(*real);
    } else if (const auto* text = std::get_if<std::string>(&value)) {
        message.set_type(proto::Attribute::STRING);
        message.set_s(*text);
    } else if (const auto* integers = std::get_if<Integers>(&value)) {
        message.set_type(proto::Attribute::INTS);
        message.mutable_ints()->Add(integers->begin(), integers->end());
    } else if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
        message.set_type(proto::Attribute::FLOATS);
        message.mutable_floats()->Add(reals->begin(), reals->end());
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
        message.set_type(proto::Attribute::STRINGS);
        message.mutable_strings()->Add(texts->begin(), texts->end());
    } else if (const auto* tensor = std::get_if<Tensor>(&value)) {
        message.set_type(proto::Attribute::TENSOR);
        *message.mutable_t() = encode_tensor(*tensor);
    } else {
        message.set_type(proto::Attribute::TYPE);
        *message.mutable_tp() = encode_type(std::get<ValueType>(value));
    }
    return message;
}

}  // namespace sardonyx
