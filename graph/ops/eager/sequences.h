#pragma once

#include "graph/parameters.h"

namespace sardonyx {

/// Of SequenceEmpty, and of an Optional without an input.
struct EmptyValueParameters {
    ValueType type;  ///< Of what it would hold.
};

inline auto fields_of(const EmptyValueParameters& empty) {
    return fields({{"type", empty.type}});
}

struct SplitToSequenceParameters {
    int64_t axis = 0;
    bool keeps_axis = true;  ///< It counts only if no sizes are given.
};

inline auto fields_of(const SplitToSequenceParameters& split) {
    return fields({{"axis", split.axis}, {"keeps_axis", split.keeps_axis}});
}

struct ConcatFromSequenceParameters {
    int64_t axis = 0;
    bool new_axis = false;
};

inline auto fields_of(const ConcatFromSequenceParameters& concat) {
    return fields({{"axis", concat.axis}, {"new_axis", concat.new_axis}});
}

}  // namespace sardonyx
