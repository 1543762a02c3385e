#include "graph/onnx/format/value_file.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "core/io/file_loader.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/format/tensor_codec.h"

namespace sardonyx {
namespace {

constexpr size_t kLargestMessage = std::numeric_limits<int>::max();

/// How a sequence or an optional says what it holds.
enum class Held : std::uint8_t { kNothing = 0, kTensor = 1, kSequence = 3, kMap = 4 };

int held_number(Value::Kind kind) {
    switch (kind) {
        case Value::Kind::kTensor:
            return static_cast<int>(Held::kTensor);
        case Value::Kind::kSequence:
            return static_cast<int>(Held::kSequence);
        case Value::Kind::kMap:
            return static_cast<int>(Held::kMap);
        default:
            return static_cast<int>(Held::kNothing);
    }
}

/// One message often parses as another, but then it has fields that the other lacks.
template <typename Message>
bool parse_exactly(const StoredBytes& file, Message& message) {
    std::vector<std::byte> buffer;
    const Bytes bytes = file.read(buffer);
    return bytes.size() <= kLargestMessage && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
           message.unknown_fields().empty();
}

void copy_element(const Tensor& source, size_t from, Tensor& target, size_t to) {
    if (source.type() == ElementType::kString) {
        target.mutable_values<std::string>()[to] = source.values<std::string>()[from];
        return;
    }
    const size_t size = element_size(source.type());
    require(size > 0, "a map cannot hold values of type {}", type_name(source.type()));
    std::memcpy(static_cast<std::byte*>(target.mutable_data()) + to * size,
                static_cast<const std::byte*>(source.data()) + from * size, size);
}

Tensor decode_map_keys(const proto::Map& message) {
    const ElementType type = element_type_from_number(message.key_type());
    if (type == ElementType::kString) {
        Tensor keys(type, {message.string_keys_size()});
        std::ranges::copy(message.string_keys(), keys.mutable_values<std::string>().begin());
        return keys;
    }
    require(is_integer(type), "a map cannot have keys of type {}", type_name(type));
    const std::vector<int64_t> keys(message.keys().begin(), message.keys().end());
    return tensor_from_integers(type, {std::ssize(keys)}, keys);
}

class ValueDecoder {
public:
    ValueDecoder(const std::shared_ptr<FileLoader>& loader, const std::filesystem::path& path, ElementType element_type)
        : external_data_(loader, path), element_type_(element_type) {}

    NamedValue decode_file(const StoredBytes& bytes, const Container& container) {
        // A file for an optional may also hold the bare value, which is how a present one is saved.
        proto::Optional optional;
        if (container.is_optional && parse_exactly(bytes, optional) &&
            (optional.elem_type() == held_number(container.kind) ||
             optional.elem_type() == held_number(Value::Kind::kNone))) {
            return {optional.name(), decode(optional)};
        }
        if (container.kind == Value::Kind::kSequence) {
            return decode_as<proto::Sequence>(bytes, "SequenceProto");
        }
        if (container.kind == Value::Kind::kMap) {
            return decode_as<proto::Map>(bytes, "MapProto");
        }
        const NamedTensor decoded = decode_tensor(bytes, external_data_);
        return {decoded.name, decoded.tensor.clone()};
    }

private:
    template <typename Message>
    NamedValue decode_as(const StoredBytes& bytes, std::string_view message_name) {
        Message message;
        if (!parse_exactly(bytes, message)) {
            fail(ErrorCode::kInvalidModel, "it is not an ONNX {}", message_name);
        }
        return {message.name(), decode(message)};
    }

    /// The copy lets go of any external file.
    Tensor decode(const proto::Tensor& message) { return decode_tensor(message, external_data_).clone(); }

    Value decode(const proto::Sequence& message) {
        std::vector<Value> members;
        for (const proto::Tensor& tensor : message.tensor_values()) {
            members.emplace_back(decode(tensor));
        }
        for (const proto::Map& map : message.map_values()) {
            members.push_back(decode(map));
        }
        return Value::sequence(std::move(members));
    }

    Value decode(const proto::Map& message) {
        Tensor values(element_type_, {message.values().tensor_values_size()});
        size_t index = 0;
        for (const proto::Tensor& entry : message.values().tensor_values()) {
            const Tensor value = decode(entry);
            require(value.type() == element_type_ && value.element_count() == 1,
                    "value {} of the map holds {} elements of type {}, but must be one {}", index,
                    value.element_count(), type_name(value.type()), type_name(element_type_));
            copy_element(value, 0, values, index++);
        }
        return Value::map(decode_map_keys(message), values);
    }

    Value decode(const proto::Optional& message) {
        if (message.has_tensor_value()) {
            return decode(message.tensor_value());
        }
        if (message.has_sequence_value()) {
            return decode(message.sequence_value());
        }
        return message.has_map_value() ? decode(message.map_value()) : Value();
    }

    ExternalData external_data_;
    ElementType element_type_;
};

proto::Map encode_map(const Value& map) {
    proto::Map message;
    const Tensor& keys = map.map_keys();
    message.set_key_type(static_cast<int>(keys.type()));
    if (keys.type() == ElementType::kString) {
        for (const std::string& key : keys.values<std::string>()) {
            message.add_string_keys(key);
        }
    } else {
        require(is_integer(keys.type()), "a map cannot have keys of type {}", type_name(keys.type()));
        for (const int64_t key : to_integers(keys)) {
            message.add_keys(key);
        }
    }
    proto::Sequence& values = *message.mutable_values();
    values.set_elem_type(held_number(Value::Kind::kTensor));
    Tensor scalar(map.map_values().type(), {});
    for (size_t index = 0; index < keys.element_count(); ++index) {
        copy_element(map.map_values(), index, scalar, 0);
        *values.add_tensor_values() = encode_tensor(scalar);
    }
    return message;
}

proto::Sequence encode_sequence(std::span<const Value> members) {
    proto::Sequence message;
    const bool holds_maps = !members.empty() && members.front().kind() == Value::Kind::kMap;
    message.set_elem_type(held_number(holds_maps ? Value::Kind::kMap : Value::Kind::kTensor));
    for (const Value& member : members) {
        if (holds_maps) {
            *message.add_map_values() = encode_map(member);
        } else {
            *message.add_tensor_values() = encode_tensor(member.tensor());
        }
    }
    return message;
}

template <typename Message>
std::string serialize(Message message, const std::string& name) {
    message.set_name(name);
    require(message.ByteSizeLong() <= kLargestMessage, "a .pb file cannot hold more than 2 GB");
    return message.SerializeAsString();
}

/// Every type that a model can declare for elements of one type.
std::vector<ValueType> value_types_of(ElementType element_type, ElementType key_type) {
    std::vector<ValueType> types;
    for (const bool is_optional : {false, true}) {
        types.push_back({element_type, {Value::Kind::kSequence, key_type, is_optional}});
        const Value::Kind single = key_type == ElementType::kUndefined ? Value::Kind::kTensor : Value::Kind::kMap;
        types.push_back({element_type, {single, key_type, is_optional}});
    }
    return types;
}

/// The type whose name comes between `before` and `after` in the text, or else `kUndefined`.
ElementType type_between(std::string_view text, std::string_view before, char after) {
    for (int number = 1; number <= static_cast<int>(kLastElementType); ++number) {
        const ElementType type = element_type_from_number(number);
        if (text.find(fmt::format("{}{}{}", before, type_name(type), after)) != std::string_view::npos) {
            return type;
        }
    }
    return ElementType::kUndefined;
}

}  // namespace

NamedValue read_value_file(const std::filesystem::path& path, const ValueType& type) {
    const auto loader = std::make_shared<FileLoader>();
    const StoredBytes file(loader, path);
    try {
        return ValueDecoder(loader, path, type.element_type).decode_file(file, type.container);
    } catch (...) {
        const std::string wanted = type.container.is_tensor() ? "a tensor" : to_string(type);
        rethrow_with_context(fmt::format("cannot read {} from '{}'", wanted, path.string()));
    }
}

std::string encode_value_file(const NamedValue& value) {
    switch (value.value.kind()) {
        case Value::Kind::kTensor:
            return serialize(encode_tensor(value.value.tensor()), value.name);
        case Value::Kind::kSequence:
            return serialize(encode_sequence(value.value.elements()), value.name);
        case Value::Kind::kMap:
            return serialize(encode_map(value.value), value.name);
        default:
            return serialize(proto::Optional(), value.name);
    }
}

ValueType parse_value_type(std::string_view text) {
    const ElementType element_type = type_between(text, "tensor(", ')');
    for (const ValueType& type : value_types_of(element_type, type_between(text, "map(", ','))) {
        if (element_type != ElementType::kUndefined && to_string(type) == text) {
            return type;
        }
    }
    fail(ErrorCode::kInvalidArgument, "'{}' is not a type such as seq(tensor(float)) or map(int64,tensor(float))",
         text);
}

}  // namespace sardonyx
