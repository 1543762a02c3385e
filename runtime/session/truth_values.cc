#include "runtime/session/truth_values.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/tensor/truth_values.h"

namespace sardonyx {
namespace {

std::span<const std::uint8_t> bytes_of(const Tensor& tensor) {
    return {static_cast<const std::uint8_t*>(tensor.data()), tensor.byte_size()};
}

bool has_stray_bytes(const Value& value) {
    if (value.kind() == Value::Kind::kSequence) {
        return std::ranges::any_of(value.elements(), has_stray_bytes);
    }
    if (value.kind() != Value::Kind::kTensor || value.tensor().type() != ElementType::kBool ||
        value.tensor().device() != Device()) {
        return false;
    }
    // Without an early exit, the loop is vectorised.
    std::uint8_t all_bits = 0;
    for (const std::uint8_t byte : bytes_of(value.tensor())) {
        all_bits |= byte;
    }
    return all_bits > 1;
}

}  // namespace

void clean_truth_values(Value& value) {
    if (!has_stray_bytes(value)) {
        return;
    }
    if (value.kind() == Value::Kind::kSequence) {
        std::vector<Value> members(value.elements().begin(), value.elements().end());
        std::ranges::for_each(members, clean_truth_values);
        value = Value::sequence(std::move(members));
        return;
    }
    value = truth_values(Shape(value.tensor().shape()), bytes_of(value.tensor()));
}

}  // namespace sardonyx
