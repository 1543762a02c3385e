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

}  // namespace sardonyx
