#pragma once

#include <span>
#include <vector>

#include "core/tensor/shape.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/tree_lists.h"

namespace sardonyx::cpu {

/// Scores rows of float or double features.
///
/// Which way a split goes cannot be predicted, so a step is arithmetic on a flat array of nodes, and several walks
/// advance together to hide each other's loads. They are rows in one tree or, for few rows, trees for one row.
template <typename T>
class TreeEnsemble {
public:
    explicit TreeEnsemble(const TreeLists& lists);

    /// Votes are combined in the order of the trees. A target without any scores zero.
    void score(const T* rows, int64_t row_count, int64_t row_length, T* scores, ThreadPool& pool) const;

private:
    /// The two nodes that follow a split are neighbours. A leaf is a split that everything passes, back to itself.
    struct Node {
        T threshold;
        std::uint32_t feature;
        std::uint32_t next;
        std::uint32_t nan_passes : 1;
        std::uint32_t has_members : 1;
        std::uint32_t index : 30;  ///< Among the splits or the leaves.
    };

    struct Vote {
        T weight;
        std::uint32_t target;
    };

    [[nodiscard]] Node make_node(const TreeLists& lists, int64_t branch) const;
    [[nodiscard]] bool is_member(const Node& node, T feature) const;

    /// Moves each of the walks on to its leaf. Walk `i` reads the row at `rows + i * row_step`.
    template <bool kHasMembers>
    void walk(std::uint32_t* positions, const T* rows, int64_t row_step) const;
    void walk_to_leaves(std::uint32_t* positions, const T* rows, int64_t row_step) const;

    void add_votes(std::uint32_t position, T* scores) const;
    void score_row(const T* row, T* scores) const;
    void score_block(const T* rows, int64_t row_count, int64_t row_length, T* scores) const;

    int64_t trees_;
    int64_t targets_;
    Aggregate aggregate_;
    std::vector<Node> nodes_;  // The roots come first.
    std::vector<int64_t> member_starts_;
    std::vector<T> members_;
    std::vector<std::uint32_t> vote_starts_;
    std::vector<Vote> votes_;
};

}  // namespace sardonyx::cpu
