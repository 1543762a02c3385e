#pragma once

#include <cstddef>

#include "sardonyx/value.h"

namespace sardonyx {

/// What a loop may do to a sequence in every iteration. Each takes logarithmic time at most, whereas `Value::elements`
/// lists all members of a sequence that has been edited. Positions must be in range.
struct Sequences {
    /// A map from `keys` to each row of a float32 matrix. The maps are made only if someone asks for them one by one.
    static Value of_maps(const Tensor& keys, const Tensor& rows);

    /// The keys and the matrix of such a sequence. Empty for any other value.
    static std::span<const Value> table_of(const Value& value);

    static std::size_t length(const Value& sequence);
    static const Value& at(const Value& sequence, std::size_t position);
    static Value inserted(const Value& sequence, std::size_t position, const Value& member);
    static Value erased(const Value& sequence, std::size_t position);
};

}  // namespace sardonyx
