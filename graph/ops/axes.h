#pragma once

#include <bitset>
#include <span>

#include "core/tensor/shape.h"
#include "graph/inference.h"

namespace sardonyx {

/// The parameters of an operator that needs only an axis. A negative one counts from the end.
struct AlongAxis {
    explicit AlongAxis(int64_t given) : axis(given) {}

    int64_t axis;
};

inline auto fields_of(const AlongAxis& along) {
    return fields({{"axis", along.axis}});
}

/// A node's `AlongAxis` as an index. Throws if it is out of range.
inline size_t axis_of(const Node& node, size_t rank) {
    return normalize_axis(node.parameters.as<AlongAxis>().axis, rank);
}

/// The same within the first input's shape.
inline size_t axis_of(const Inference& call) {
    return axis_of(call.node(), call.rank(0));
}

using AxisSet = std::bitset<kMaxRank>;

/// The axes as indices, in the order given. Throws when one is out of range or repeated.
Shape normalize_axes(std::span<const int64_t> axes, size_t rank);

/// An axis may be listed more than once.
AxisSet axis_set(std::span<const int64_t> axes, size_t rank);

/// The numbers from `first` up to but not including `last`.
Integers axis_range(size_t first, size_t last);

}  // namespace sardonyx
