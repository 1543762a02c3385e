#pragma once

#include "graph/parameters.h"

namespace sardonyx {

struct TopKParameters {
    int64_t axis = -1;
    bool largest = true;
};

inline auto fields_of(const TopKParameters& top) {
    return fields({{"axis", top.axis}, {"largest", top.largest}});
}

struct DistinctSlicesParameters {
    int64_t axis = 0;
    bool sorted = true;  ///< Otherwise they come in the order in which they first occur.
};

inline auto fields_of(const DistinctSlicesParameters& slices) {
    return fields({{"axis", slices.axis}, {"sorted", slices.sorted}});
}

}  // namespace sardonyx
