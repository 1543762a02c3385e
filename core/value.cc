#include "sardonyx/value.h"

#include <array>

#include "core/fail.h"

namespace sardonyx {

struct Value::Collection {
    Kind kind;
    std::vector<Value> elements;  // A map has two: its keys and its values.
};

Value Value::sequence(std::vector<Value> elements) {
    Value value;
    value.collection_ = std::make_shared<Collection>(Collection{Kind::kSequence, std::move(elements)});
    return value;
}

Value Value::map(const Tensor& keys, const Tensor& values) {
    const bool both_vectors = keys.shape().size() == 1 && values.shape().size() == 1;
    require(both_vectors && keys.element_count() == values.element_count(),
            "a map's keys and values must be vectors of the same length");
    Value value;
    value.collection_ = std::make_shared<Collection>(Collection{Kind::kMap, {keys, values}});
    return value;
}

Value::Kind Value::kind() const noexcept {
    if (tensor_) {
        return Kind::kTensor;
    }
    return collection_ ? collection_->kind : Kind::kNone;
}

const Tensor& Value::tensor() const {
    require_kind(Kind::kTensor);
    return *tensor_;
}

std::span<const Value> Value::elements() const {
    require_kind(Kind::kSequence);
    return collection_->elements;
}

const Tensor& Value::map_keys() const {
    require_kind(Kind::kMap);
    return collection_->elements[0].tensor();
}

const Tensor& Value::map_values() const {
    require_kind(Kind::kMap);
    return collection_->elements[1].tensor();
}

void Value::require_kind(Kind wanted) const {
    static constexpr std::array<std::string_view, 4> kNames{"empty", "a tensor", "a sequence", "a map"};
    require(kind() == wanted, "this value is {}, not {}", kNames[static_cast<std::size_t>(kind())],
            kNames[static_cast<std::size_t>(wanted)]);
}

}  // namespace sardonyx
