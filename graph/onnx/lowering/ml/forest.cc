#include "graph/onnx/lowering/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.h"

namespace sardonyx::ml {
namespace {

/// The kernel holds indices in 30 bits.
constexpr int64_t kIndexLimit = int64_t{1} << 28;

/// The threshold with which "at most" means "below `value`". Nothing is at most NaN.
double largest_below(double value, ElementType type) {
    constexpr float kLowest = -std::numeric_limits<float>::infinity();
    if (value == kLowest) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    return type == ElementType::kFloat32 ? std::nextafter(static_cast<float>(value), kLowest)
                                         : std::nextafter(value, double{kLowest});
}

}  // namespace

void Forest::add_split(const Split& split) {
    require(split.feature >= 0 && split.feature < kIndexLimit, "a node reads feature {}", split.feature);

    // Every mode becomes one of two tests, "at most" and "member of", or the opposite of one.
    double threshold = std::numeric_limits<double>::quiet_NaN();
    if (split.mode == SplitMode::kAtMost || split.mode == SplitMode::kAbove) {
        threshold = split.value;
    } else if (split.mode == SplitMode::kBelow || split.mode == SplitMode::kAtLeast) {
        threshold = largest_below(split.value, type_);
    } else {
        const std::span<const double> members =
            split.mode == SplitMode::kMember ? split.members : std::span(&split.value, 1);
        std::ranges::remove_copy_if(members, std::back_inserter(lists_.members),
                                    [](double x) { return std::isnan(x); });
        std::sort(lists_.members.begin() + lists_.member_starts.back(), lists_.members.end());
    }
    const bool is_lower_bound = split.mode == SplitMode::kAbove || split.mode == SplitMode::kAtLeast;
    const bool is_opposite = split.mode == SplitMode::kNotEqual || (is_lower_bound && !std::isnan(split.value));
    const bool nan_is_true = split.missing_is_true || split.mode == SplitMode::kNotEqual;

    lists_.features.push_back(split.feature);
    lists_.thresholds.push_back(threshold);
    lists_.member_starts.push_back(std::ssize(lists_.members));
    lists_.nan_passes.push_back(nan_is_true != is_opposite ? 1 : 0);
    lists_.branches.push_back(is_opposite ? split.if_false : split.if_true);
    lists_.branches.push_back(is_opposite ? split.if_true : split.if_false);
}

void Forest::add_vote(const Vote& vote) {
    require(vote.target >= 0 && vote.target < lists_.targets, "a leaf has a weight for target {} of {}", vote.target,
            lists_.targets);
    votes_.push_back(vote);
}

/// Removes splits that nothing leads to for as long as there are any. Only a cycle keeps some back.
void Forest::require_no_cycle() const {
    Integers entries(lists_.features.size());
    for (const int64_t branch : lists_.branches) {
        if (branch >= 0) {
            ++entries[branch];
        }
    }
    Integers removed;
    for (int64_t split = 0; split < std::ssize(entries); ++split) {
        if (entries[split] == 0) {
            removed.push_back(split);
        }
    }
    for (size_t next = 0; next < removed.size(); ++next) {
        for (const int64_t branch : std::span(lists_.branches).subspan(2 * removed[next], 2)) {
            if (branch >= 0 && --entries[branch] == 0) {
                removed.push_back(branch);
            }
        }
    }
    require(removed.size() == entries.size(), "the nodes of a tree form a cycle");
}

TreeLists Forest::finish(int64_t leaf_count) {
    require(lists_.targets > 0 && lists_.targets < kIndexLimit, "an ensemble cannot have {} targets", lists_.targets);
    require(!lists_.roots.empty(), "the ensemble has no tree");
    const int64_t largest =
        std::max({std::ssize(lists_.roots), std::ssize(lists_.features), leaf_count, std::ssize(votes_)});
    require(largest < kIndexLimit, "the ensemble is too large, with a list of {} elements", largest);
    require_no_cycle();

    std::ranges::stable_sort(votes_, {}, &Vote::leaf);
    Integers& vote_starts = lists_.vote_starts;
    vote_starts.resize(leaf_count + 1);
    for (const Vote& vote : votes_) {
        ++vote_starts[vote.leaf + 1];
        lists_.vote_targets.push_back(vote.target);
        lists_.vote_weights.push_back(vote.weight);
    }
    std::partial_sum(vote_starts.begin(), vote_starts.end(), vote_starts.begin());

    lists_.least_features = lists_.features.empty() ? 1 : std::ranges::max(lists_.features) + 1;
    return std::move(lists_);
}

}  // namespace sardonyx::ml
