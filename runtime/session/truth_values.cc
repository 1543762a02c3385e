#include "runtime/session/truth_values.h"

#include <algorithm>
#include <array>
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
    // A fixed length and no early exit let the compiler vectorise the inner loop.
    std::array<std::uint8_t, 32> bits{};
    std::span<const std::uint8_t> rest = bytes_of(value.tensor());
    for (; rest.size() >= bits.size(); rest = rest.subspan(bits.size())) {
        for (size_t lane = 0; lane < bits.size(); ++lane) {
            bits[lane] |= rest[lane];
        }
    }
    const auto is_stray = [](std::uint8_t byte) { return byte > 1; };
    return std::ranges::any_of(bits, is_stray) || std::ranges::any_of(rest, is_stray);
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
