#pragma once

#include <string_view>
#include <unordered_map>

#include "core/tensor/shape.h"
#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// Finds strings, integers or floats among the elements of a tensor of the same kind. A repeated key has its last
/// position, and every NaN is one key.
class KeyIndex {
public:
    /// The tensor's elements must not change afterwards.
    explicit KeyIndex(const Tensor& keys);

    /// The position that stands for a key that is not there: the number of keys.
    [[nodiscard]] int64_t absent() const { return static_cast<int64_t>(keys_.element_count()); }

    [[nodiscard]] int64_t find(int64_t key) const;
    [[nodiscard]] int64_t find(double key) const;
    [[nodiscard]] int64_t find(std::string_view key) const;

private:
    Tensor keys_;
    std::unordered_map<int64_t, int64_t> numbers_;
    std::unordered_map<std::string_view, int64_t> strings_;
};

}  // namespace sardonyx::cpu
