#pragma once

#include "graph/parameters.h"
#include "kernels/common/tree_lists.h"

namespace sardonyx {

constexpr auto names_of(Aggregate /*aggregate*/) {
    return names({"SUM", "MIN", "MAX"});
}

/// The parameters of TreeScores.
inline auto fields_of(const TreeLists& trees) {
    return fields({{"targets", trees.targets},
                   {"least_features", trees.least_features},
                   {"aggregate", trees.aggregate},
                   {"roots", trees.roots},
                   {"features", trees.features},
                   {"thresholds", trees.thresholds},
                   {"member_starts", trees.member_starts},
                   {"members", trees.members},
                   {"nan_passes", trees.nan_passes},
                   {"branches", trees.branches},
                   {"vote_starts", trees.vote_starts},
                   {"vote_targets", trees.vote_targets},
                   {"vote_weights", trees.vote_weights}});
}

struct VoteInPairsParameters {
    Integers class_sizes;  ///< How many support vectors each class has.
};

inline auto fields_of(const VoteInPairsParameters& vote) {
    return fields({{"class_sizes", vote.class_sizes}});
}

struct CouplePairsParameters {
    int64_t classes = 2;
};

inline auto fields_of(const CouplePairsParameters& coupling) {
    return fields({{"classes", coupling.classes}});
}

}  // namespace sardonyx
