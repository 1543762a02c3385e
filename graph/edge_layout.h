#pragma once

#include "graph/graph.h"

namespace sardonyx {

/// Whether the edge is tagged to lie with axis 1 innermost, and that differs from row-major.
inline bool is_channels_last(const Edge& edge) {
    return !edge.layout.is_row_major() && edge.layout == Layout::channels_last(edge.facts.rank().value_or(0));
}

}  // namespace sardonyx
