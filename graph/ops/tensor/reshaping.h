#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/parameters.h"

namespace sardonyx {

struct ReshapeParameters {
    bool allows_zero = false;  ///< Whether a size of zero means an empty axis. Otherwise it copies the input's.
};

inline auto fields_of(const ReshapeParameters& reshape) {
    return fields({{"allows_zero", reshape.allows_zero}});
}

struct TransposeParameters {
    std::optional<Integers> permutation;  ///< Without one, the axes are reversed.
};

inline auto fields_of(const TransposeParameters& transpose) {
    return fields({{"permutation", transpose.permutation}});
}

/// The permutation of a Transpose, checked.
Shape permutation_of(const Node& transpose, size_t rank);

}  // namespace sardonyx
