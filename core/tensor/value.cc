#include "sardonyx/value.h"

#include <array>
#include <mutex>

#include "core/fail.h"
#include "core/tensor/persistent_list.h"
#include "core/tensor/sequences.h"

namespace sardonyx {

/// Members side by side serve the API, and a tree serves edits. It is made in one form, and gets the other on demand.
struct Value::Collection {
    Collection(Kind given_kind, std::vector<Value> members) : kind(given_kind), listed_(std::move(members)) {}
    explicit Collection(PersistentList<Value> members) : is_edited_(true), tree_(std::move(members)) {}
    Collection(const Tensor& keys, const Tensor& rows) : table{keys, rows} {}

    static Value to_value(std::shared_ptr<const Collection> collection) {
        Value value;
        value.collection_ = std::move(collection);
        return value;
    }

    [[nodiscard]] std::size_t size() const { return is_edited_ ? tree_->size() : listed().size(); }

    const Value& operator[](std::size_t index) const { return is_edited_ ? (*tree_)[index] : listed()[index]; }

    /// A map has two: its keys and its values.
    [[nodiscard]] std::span<const Value> listed() const {
        if (!is_edited_ && table.empty()) {
            return *listed_;
        }
        const std::lock_guard lock(mutex_);
        return listed_ ? *listed_ : listed_.emplace(is_edited_ ? tree_->to_vector() : maps_of_table());
    }

    [[nodiscard]] const PersistentList<Value>& tree() const {
        const std::span<const Value> members = is_edited_ ? std::span<const Value>() : listed();
        const std::lock_guard lock(mutex_);
        return tree_ ? *tree_ : tree_.emplace(std::vector(members.begin(), members.end()));
    }

    Kind kind = Kind::kSequence;
    std::vector<Value> table;

private:
    [[nodiscard]] std::vector<Value> maps_of_table() const {
        const Tensor& keys = table[0].tensor();
        const auto length = static_cast<std::int64_t>(keys.element_count());
        std::vector<Value> maps;
        for (auto rest = table[1].tensor().values<float>(); !rest.empty(); rest = rest.subspan(length)) {
            maps.push_back(Value::map(keys, Tensor::borrow({length}, rest.first(length)).clone()));
        }
        return maps;
    }

    bool is_edited_ = false;
    mutable std::mutex mutex_;
    mutable std::optional<std::vector<Value>> listed_;
    mutable std::optional<PersistentList<Value>> tree_;
};

Value Value::sequence(std::vector<Value> elements) {
    return Collection::to_value(std::make_shared<Collection>(Kind::kSequence, std::move(elements)));
}

Value Value::map(const Tensor& keys, const Tensor& values) {
    const bool both_vectors = keys.shape().size() == 1 && values.shape().size() == 1;
    require(both_vectors && keys.element_count() == values.element_count(),
            "a map's keys and values must be vectors of the same length");
    return Collection::to_value(std::make_shared<Collection>(Kind::kMap, std::vector<Value>{keys, values}));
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
    return collection_->listed();
}

const Tensor& Value::map_keys() const {
    require_kind(Kind::kMap);
    return (*collection_)[0].tensor();
}

const Tensor& Value::map_values() const {
    require_kind(Kind::kMap);
    return (*collection_)[1].tensor();
}

void Value::require_kind(Kind wanted) const {
    static constexpr std::array<std::string_view, 4> kNames{"empty", "a tensor", "a sequence", "a map"};
    require(kind() == wanted, "this value is {}, not {}", kNames[static_cast<std::size_t>(kind())],
            kNames[static_cast<std::size_t>(wanted)]);
}

Value Sequences::of_maps(const Tensor& keys, const Tensor& rows) {
    return Value::Collection::to_value(std::make_shared<Value::Collection>(keys, rows));
}

std::span<const Value> Sequences::table_of(const Value& value) {
    return value.collection_ != nullptr ? std::span(value.collection_->table) : std::span<const Value>();
}

std::size_t Sequences::length(const Value& sequence) {
    sequence.require_kind(Value::Kind::kSequence);
    return sequence.collection_->size();
}

const Value& Sequences::at(const Value& sequence, std::size_t position) {
    return (*sequence.collection_)[position];
}

Value Sequences::inserted(const Value& sequence, std::size_t position, const Value& member) {
    using Collection = Value::Collection;
    return Collection::to_value(std::make_shared<Collection>(sequence.collection_->tree().inserted(position, member)));
}

Value Sequences::erased(const Value& sequence, std::size_t position) {
    using Collection = Value::Collection;
    return Collection::to_value(std::make_shared<Collection>(sequence.collection_->tree().erased(position)));
}

}  // namespace sardonyx
