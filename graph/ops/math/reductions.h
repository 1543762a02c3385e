#pragma once

#include <optional>

#include "graph/inference.h"
#include "graph/ops/axes.h"

namespace sardonyx {

struct ReduceParameters {
    bool keeps_axes = true;         ///< With size one.
    bool empty_means_none = false;  ///< Otherwise an empty list of axes means all of them.
};

inline auto fields_of(const ReduceParameters& reduce) {
    return fields({{"keeps_axes", reduce.keeps_axes}, {"empty_means_none", reduce.empty_means_none}});
}

struct ArgExtremeParameters {
    int64_t axis = 0;
    bool keeps_axis = true;
    bool prefers_last = false;
};

inline auto fields_of(const ArgExtremeParameters& extreme) {
    return fields({{"axis", extreme.axis}, {"keeps_axis", extreme.keeps_axis}, {"prefers_last", extreme.prefers_last}});
}

struct CumulativeParameters {
    bool exclusive = false;
    bool reverse = false;
};

inline auto fields_of(const CumulativeParameters& scan) {
    return fields({{"exclusive", scan.exclusive}, {"reverse", scan.reverse}});
}

/// The axes that a Reduce operator combines, or nothing if they are unknown.
std::optional<AxisSet> reduced_axes(const Inference& call);

}  // namespace sardonyx
