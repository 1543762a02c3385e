#pragma once

#include <string>

#include "sardonyx/value.h"

namespace sardonyx {

/// What holds the elements of a value. A sequence holds tensors, or maps if it has a key type.
struct Container {
    Value::Kind kind = Value::Kind::kTensor;
    ElementType key_type = ElementType::kUndefined;
    bool is_optional = false;

    [[nodiscard]] bool is_tensor() const { return kind == Value::Kind::kTensor && !is_optional; }
    bool operator==(const Container&) const = default;
};

inline constexpr Container kSequenceOfTensors{Value::Kind::kSequence};

struct ValueType {
    ElementType element_type = ElementType::kUndefined;  ///< Of a map, that of its values.
    Container container;

    /// The type of what an optional holds. Any other type stays as it is.
    [[nodiscard]] ValueType required() const { return {element_type, {container.kind, container.key_type}}; }

    [[nodiscard]] bool admits(const Value& value) const;

    bool operator==(const ValueType&) const = default;
};

/// As ONNX writes it, such as `seq(tensor(float))`.
std::string to_string(const ValueType& type);

/// The same for a value, as far as it shows its type.
std::string describe_type(const Value& value);

}  // namespace sardonyx
