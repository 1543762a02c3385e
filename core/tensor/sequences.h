#pragma once

#include <cstddef>

#include "sardonyx/value.h"

namespace sardonyx {

/// What a loop may do to a sequence in every iteration. Each takes logarithmic time at most, whereas `Value::elements`
/// lists all members of a sequence that has been edited. Positions must be in range.
struct Sequences {
    static std::size_t length(const Value& sequence);
    static const Value& at(const Value& sequence, std::size_t position);
    static Value inserted(const Value& sequence, std::size_t position, const Value& member);
    static Value erased(const Value& sequence, std::size_t position);
};

}  // namespace sardonyx
