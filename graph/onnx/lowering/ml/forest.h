#pragma once

#include <span>
#include <vector>

#include "graph/attributes.h"

namespace sardonyx::ml {

/// In the order in which TreeEnsemble numbers them.
enum class SplitMode : std::uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kNotEqual, kMember };

/// Decision trees from any of the file formats, on their way to the attributes of `TreeScores`.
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
    Forest(ElementType type, int64_t targets) : type_(type), targets_(targets) {}

    static int64_t leaf_branch(int64_t leaf) { return ~leaf; }

    /// The caller has checked that the branches exist, or will.
    void add_split(const Split& split);
    void add_vote(const Vote& vote);
    void add_tree(int64_t root) { roots_.push_back(root); }

    /// Throws if a path runs in a circle.
    [[nodiscard]] Attributes finish(int64_t leaf_count);

private:
    void require_no_cycle() const;

    ElementType type_;
    int64_t targets_;
    Integers roots_;
    Integers features_;
    std::vector<double> thresholds_;
    Integers nan_passes_;
    Integers branches_;
    Integers member_starts_{0};
    std::vector<double> members_;
    std::vector<Vote> votes_;
};

}  // namespace sardonyx::ml
