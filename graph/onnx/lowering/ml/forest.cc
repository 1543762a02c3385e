#include "graph/onnx/lowering/ml/forest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/fail.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"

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
        std::ranges::remove_copy_if(members, std::back_inserter(members_), [](double x) { return std::isnan(x); });
        std::sort(members_.begin() + member_starts_.back(), members_.end());
    }
    const bool is_lower_bound = split.mode == SplitMode::kAbove || split.mode == SplitMode::kAtLeast;
    const bool is_opposite = split.mode == SplitMode::kNotEqual || (is_lower_bound && !std::isnan(split.value));
    const bool nan_is_true = split.missing_is_true || split.mode == SplitMode::kNotEqual;

    features_.push_back(split.feature);
    thresholds_.push_back(threshold);
    member_starts_.push_back(std::ssize(members_));
    nan_passes_.push_back(nan_is_true != is_opposite ? 1 : 0);
    branches_.push_back(is_opposite ? split.if_false : split.if_true);
    branches_.push_back(is_opposite ? split.if_true : split.if_false);
}

void Forest::add_vote(const Vote& vote) {
    require(vote.target >= 0 && vote.target < targets_, "a leaf has a weight for target {} of {}", vote.target,
            targets_);
    votes_.push_back(vote);
}

/// Removes splits that nothing leads to for as long as there are any. Only a cycle keeps some back.
void Forest::require_no_cycle() const {
    Integers entries(features_.size());
    for (const int64_t branch : branches_) {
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
        for (const int64_t branch : std::span(branches_).subspan(2 * removed[next], 2)) {
            if (branch >= 0 && --entries[branch] == 0) {
                removed.push_back(branch);
            }
        }
    }
    require(removed.size() == entries.size(), "the nodes of a tree form a cycle");
}

Attributes Forest::finish(int64_t leaf_count) {
    require(targets_ > 0 && targets_ < kIndexLimit, "an ensemble cannot have {} targets", targets_);
    require(!roots_.empty(), "the ensemble has no tree");
    const int64_t largest = std::max({std::ssize(roots_), std::ssize(features_), leaf_count, std::ssize(votes_)});
    require(largest < kIndexLimit, "the ensemble is too large, with a list of {} elements", largest);
    require_no_cycle();

    std::ranges::stable_sort(votes_, {}, &Vote::leaf);
    Integers vote_starts(leaf_count + 1);
    Integers vote_targets;
    std::vector<double> vote_weights;
    for (const Vote& vote : votes_) {
        ++vote_starts[vote.leaf + 1];
        vote_targets.push_back(vote.target);
        vote_weights.push_back(vote.weight);
    }
    std::partial_sum(vote_starts.begin(), vote_starts.end(), vote_starts.begin());

    return {{"targets", targets_},
            {"least_features", features_.empty() ? 1 : std::ranges::max(features_) + 1},
            {"roots", roots_},
            {"features", features_},
            {"thresholds", double_vector(thresholds_)},
            {"member_starts", member_starts_},
            {"members", double_vector(members_)},
            {"nan_passes", nan_passes_},
            {"branches", branches_},
            {"vote_starts", vote_starts},
            {"vote_targets", vote_targets},
            {"vote_weights", double_vector(vote_weights)}};
}

}  // namespace sardonyx::ml
