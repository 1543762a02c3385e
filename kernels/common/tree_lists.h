#pragma once

#include <cstdint>
#include <vector>

namespace sardonyx {

enum class Aggregate : std::uint8_t { kSum, kMin, kMax };

/// Decision trees with valid indices and no cycle. A branch is the index of a split, or the complement of that of a
/// leaf. The members of split `i`, like the votes of leaf `i`, run from entry `i` of their starts to entry `i + 1`.
struct TreeLists {
    std::int64_t targets = 1;
    std::int64_t least_features = 1;  ///< How long a row must be.
    Aggregate aggregate = Aggregate::kSum;
    std::vector<std::int64_t> roots;

    // A feature passes a split if it is at most the threshold, or one of the sorted members.
    std::vector<std::int64_t> features;
    std::vector<double> thresholds;
    std::vector<std::int64_t> member_starts;
    std::vector<double> members;
    std::vector<std::int64_t> nan_passes;
    std::vector<std::int64_t> branches;  ///< Two for each split: for a feature that passes, and for one that does not.

    std::vector<std::int64_t> vote_starts;
    std::vector<std::int64_t> vote_targets;
    std::vector<double> vote_weights;
};

}  // namespace sardonyx
