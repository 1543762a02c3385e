#pragma once

#include "graph/parameters.h"

namespace sardonyx {

/// The axis `second` is removed, and moves in step with the earlier axis `first`.
struct DiagonalParameters {
    size_t first = 0;
    size_t second = 1;
};

inline auto fields_of(const DiagonalParameters& diagonal) {
    return fields({{"first", diagonal.first}, {"second", diagonal.second}});
}

}  // namespace sardonyx
