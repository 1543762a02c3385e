#include "runtime/session/delivery.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/sequences.h"
#include "core/tensor/tensor_ownership.h"

namespace sardonyx {
namespace {

bool overlaps(const Tensor& tensor, const Value& other) {
    if (other.kind() == Value::Kind::kSequence) {
        const std::span<const Value> table = Sequences::table_of(other);
        return std::ranges::any_of(table.empty() ? other.elements() : table,
                                   [&](const Value& member) { return overlaps(tensor, member); });
    }
    if (other.kind() == Value::Kind::kMap) {
        return overlaps(tensor, other.map_keys()) || overlaps(tensor, other.map_values());
    }
    if (other.kind() != Value::Kind::kTensor || other.tensor().device() != tensor.device()) {
        return false;
    }
    const auto start = reinterpret_cast<std::uintptr_t>(tensor.data());
    const auto other_start = reinterpret_cast<std::uintptr_t>(other.tensor().data());
    return start < other_start + other.tensor().byte_size() && other_start < start + tensor.byte_size();
}

Value deep_copy(const Value& value, const ProviderSet& providers) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return providers.copied_to(value.tensor(), value.tensor().device());
        case Value::Kind::kMap:
            return Value::map(value.map_keys().clone(), value.map_values().clone());
        case Value::Kind::kSequence: {
            if (const std::span<const Value> table = Sequences::table_of(value); !table.empty()) {
                return Sequences::of_maps(table[0].tensor().clone(), table[1].tensor().clone());
            }
            std::vector<Value> members;
            for (const Value& member : value.elements()) {
                members.push_back(deep_copy(member, providers));
            }
            return Value::sequence(std::move(members));
        }
        default:
            return value;
    }
}

}  // namespace

Destination usable_destination(std::span<const Destination> destinations, size_t index, std::span<const Value> inputs) {
    const Destination& wanted = destinations[index];
    const std::optional<Tensor>& tensor = wanted.tensor;
    if (!tensor ||
        reinterpret_cast<std::uintptr_t>(tensor->data()) % std::max<size_t>(element_size(tensor->type()), 1) != 0) {
        return {wanted.device};
    }
    const auto collides = [&](const Destination& other) {
        return &other != &wanted && other.tensor && overlaps(*tensor, *other.tensor);
    };
    const auto shared_inputs =
        std::ranges::count_if(inputs, [&](const Value& input) { return overlaps(*tensor, input); });
    if (shared_inputs > 1 || std::ranges::any_of(destinations, collides)) {
        return {wanted.device};
    }
    return {wanted.device, tensor, shared_inputs == 1};
}

void make_exclusive(Value& result, const ProviderSet& providers) {
    const bool is_tensor = result.kind() == Value::Kind::kTensor;
    if (is_tensor && TensorOwnership::is_exclusive(result.tensor())) {
        return;
    }
    if (is_tensor && !is_on_host(result.tensor()) && TensorOwnership::identity(result.tensor()).use_count() == 1) {
        return;  // Of tensors on a device, a run only ever gives its own or the caller's.
    }
    result = deep_copy(result, providers);
}

void fill_bound_tensor(Value& result, Tensor bound, const ProviderSet& providers) {
    const bool is_tensor = result.kind() == Value::Kind::kTensor;
    if (!is_tensor || result.tensor().type() != bound.type() ||
        !std::ranges::equal(result.tensor().shape(), bound.shape())) {
        fail(ErrorCode::kInvalidArgument, "it is {}, but the tensor that is bound to it is {}",
             is_tensor ? to_string(Facts::of(result.tensor())) : describe_type(result), to_string(Facts::of(bound)));
    }
    if (result.tensor().data() != bound.data()) {
        providers.copy(result.tensor(), bound);
    }
    result = bound;
}

}  // namespace sardonyx
