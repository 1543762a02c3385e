#pragma once

#include <span>
#include <vector>

#include "graph/ops/ml/predictors.h"

namespace sardonyx::ml {

/// In the order in which TreeEnsemble numbers them.
enum class SplitMode : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kNotEqual, kMember };

/// Decision trees from any of the file formats, on their way to the parameters of `TreeScores`.
///
/// A branch is the index of a split, or `leaf_branch` of the index of a leaf. Several may lead to one place.
class Forest {
public:
    struct Split {
        SplitMode mode;
        int64_t feature;
        double value;
        std::span<const double> members;
        bool missing_is_true;
        int64_t if_true;
        int64_t if_false;
    };

    struct Vote {
        int64_t leaf;
        int64_t target;
        double weight;
    };

    /// `type` is that of the features, float32 or float64.
    Forest(ElementType type, int64_t targets) : type_(type), lists_{.targets = targets, .member_starts = {0}} {}

    static int64_t leaf_branch(int64_t leaf) { return ~leaf; }

    /// The caller has checked that the branches exist, or will.
    void add_split(const Split& split);
    void add_vote(const Vote& vote);
    void add_tree(int64_t root) { lists_.roots.push_back(root); }

    /// Throws if a path runs in a circle.
    [[nodiscard]] TreeLists finish(int64_t leaf_count);

private:
    void require_no_cycle() const;

    ElementType type_;
    TreeLists lists_;
    std::vector<Vote> votes_;
};

}  // namespace sardonyx::ml
