#pragma once

#include "core/tensor/shape.h"
#include "graph/parameters.h"

namespace sardonyx {

/// The axes whose sizes are listed. Negative bounds count from the end, and both are clamped.
struct ShapeParameters {
    int64_t start = 0;
    int64_t end = kMaxRank;
};

inline auto fields_of(const ShapeParameters& shape) {
    return fields({{"start", shape.start}, {"end", shape.end}});
}

struct CheckedRankParameters {
    Integers ranks;
};

inline auto fields_of(const CheckedRankParameters& check) {
    return fields({{"ranks", check.ranks}});
}

}  // namespace sardonyx
