#include "graph/ops/axes.h"

#include <algorithm>

#include "core/fail.h"

namespace sardonyx {

Shape normalize_axes(std::span<const int64_t> axes, size_t rank) {
    if (rank > kMaxRank) {
        fail_rank_limit();
    }
    Shape indices;
    for (const int64_t axis : axes) {
        const auto index = static_cast<int64_t>(normalize_axis(axis, rank));
        require(std::ranges::find(indices, index) == indices.end(), "axis {} is listed twice", axis);
        indices.push_back(index);
    }
    return indices;
}

AxisSet axis_set(std::span<const int64_t> axes, size_t rank) {
    AxisSet set;
    for (const int64_t axis : axes) {
        set.set(normalize_axis(axis, rank));
    }
    return set;
}

Integers axis_range(size_t first, size_t last) {
    Integers axes;
    for (size_t axis = first; axis < last; ++axis) {
        axes.push_back(static_cast<int64_t>(axis));
    }
    return axes;
}

}  // namespace sardonyx
