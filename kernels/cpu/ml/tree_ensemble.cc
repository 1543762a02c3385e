#include "kernels/cpu/ml/tree_ensemble.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kWalks = 8;

/// This many rows go through a tree while it is in the cache.
constexpr int64_t kBlockRows = 256;

/// About six levels, each with a load that waits for the one before.
constexpr int64_t kCyclesPerTree = 30;

using Positions = std::array<std::uint32_t, kWalks>;

}  // namespace

template <typename T>
TreeEnsemble<T>::TreeEnsemble(const TreeLists& lists)
    : trees_(std::ssize(lists.roots)),
      targets_(lists.targets),
      aggregate_(lists.aggregate),
      members_(lists.members.begin(), lists.members.end()),
      vote_starts_(lists.vote_starts.begin(), lists.vote_starts.end()) {
    if (!members_.empty()) {
        member_starts_.assign(lists.member_starts.begin(), lists.member_starts.end());
    }
    nodes_.reserve(lists.roots.size() + lists.branches.size());
    for (const std::span<const int64_t> branches : {lists.roots, lists.branches}) {
        for (const int64_t branch : branches) {
            nodes_.push_back(make_node(lists, branch));
        }
    }
    votes_.reserve(lists.vote_targets.size());
    for (size_t vote = 0; vote < lists.vote_targets.size(); ++vote) {
        votes_.push_back(
            {static_cast<T>(lists.vote_weights[vote]), static_cast<std::uint32_t>(lists.vote_targets[vote])});
    }
}

/// The node that comes next in the array.
template <typename T>
auto TreeEnsemble<T>::make_node(const TreeLists& lists, int64_t branch) const -> Node {
    if (branch < 0) {
        return {.threshold = std::numeric_limits<T>::infinity(),
                .feature = 0,
                .next = static_cast<std::uint32_t>(nodes_.size()),
                .nan_passes = 1,
                .has_members = 0,
                .index = static_cast<std::uint32_t>(~branch)};
    }
    return {.threshold = static_cast<T>(lists.thresholds[branch]),
            .feature = static_cast<std::uint32_t>(lists.features[branch]),
            .next = static_cast<std::uint32_t>(trees_ + 2 * branch),
            .nan_passes = lists.nan_passes[branch] != 0,
            .has_members = lists.member_starts[branch] != lists.member_starts[branch + 1],
            .index = static_cast<std::uint32_t>(branch)};
}

template <typename T>
bool TreeEnsemble<T>::is_member(const Node& node, T feature) const {
    const T* last = members_.data() + member_starts_[node.index + 1] - 1;
    return *std::lower_bound(members_.data() + member_starts_[node.index], last, feature) == feature;
}

template <typename T>
template <bool kHasMembers>
void TreeEnsemble<T>::walk(std::uint32_t* positions, const T* rows, int64_t row_step) const {
    const Node* nodes = nodes_.data();
    for (std::uint32_t moved = 1; moved != 0;) {
        moved = 0;
        for (int64_t lane = 0; lane < kWalks; ++lane) {
            const Node& node = nodes[positions[lane]];
            const T feature = rows[lane * row_step + node.feature];
            std::uint32_t passes = feature <= node.threshold;
            // NaN is rare or absent in most data, so this branch is predicted.
            if (std::isnan(feature)) [[unlikely]] {
                passes = node.nan_passes;
            } else if (kHasMembers && node.has_members) {
                passes = is_member(node, feature);
            }
            const std::uint32_t next = node.next + 1 - passes;
            moved |= next ^ positions[lane];
            positions[lane] = next;
        }
    }
}

template <typename T>
void TreeEnsemble<T>::walk_to_leaves(std::uint32_t* positions, const T* rows, int64_t row_step) const {
    if (members_.empty()) {
        walk<false>(positions, rows, row_step);
    } else {
        walk<true>(positions, rows, row_step);
    }
}

template <typename T>
inline void TreeEnsemble<T>::add_votes(std::uint32_t position, T* scores) const {
    const std::uint32_t leaf = nodes_[position].index;
    for (const Vote& vote : std::span(votes_.data() + vote_starts_[leaf], votes_.data() + vote_starts_[leaf + 1])) {
        T& score = scores[vote.target];
        if (aggregate_ == Aggregate::kSum) {
            score += vote.weight;
        } else if (std::isnan(score) || (aggregate_ == Aggregate::kMin ? vote.weight < score : vote.weight > score)) {
            score = vote.weight;
        }
    }
}

template <typename T>
void TreeEnsemble<T>::score_row(const T* row, T* scores) const {
    for (int64_t first = 0; first < trees_; first += kWalks) {
        Positions positions;
        for (int64_t lane = 0; lane < kWalks; ++lane) {
            positions[lane] = static_cast<std::uint32_t>(std::min(first + lane, trees_ - 1));
        }
        walk_to_leaves(positions.data(), row, 0);
        for (int64_t lane = 0; lane < std::min(kWalks, trees_ - first); ++lane) {
            add_votes(positions[lane], scores);
        }
    }
}

template <typename T>
void TreeEnsemble<T>::score_block(const T* rows, int64_t row_count, int64_t row_length, T* scores) const {
    // For a minimum or maximum, NaN marks a target that has no vote yet.
    const std::span all_scores(scores, row_count * targets_);
    std::ranges::fill(all_scores, aggregate_ == Aggregate::kSum ? 0 : std::numeric_limits<T>::quiet_NaN());

    const int64_t grouped_rows = row_count - row_count % kWalks;
    for (int64_t tree = 0; tree < trees_ && grouped_rows > 0; ++tree) {
        for (int64_t first = 0; first < grouped_rows; first += kWalks) {
            Positions positions;
            positions.fill(static_cast<std::uint32_t>(tree));
            walk_to_leaves(positions.data(), rows + first * row_length, row_length);
            for (int64_t lane = 0; lane < kWalks; ++lane) {
                add_votes(positions[lane], scores + (first + lane) * targets_);
            }
        }
    }
    for (int64_t row = grouped_rows; row < row_count; ++row) {
        score_row(rows + row * row_length, scores + row * targets_);
    }
    if (aggregate_ != Aggregate::kSum) {
        std::ranges::replace_if(all_scores, [](T score) { return std::isnan(score); }, T{0});
    }
}

template <typename T>
void TreeEnsemble<T>::score(const T* rows, int64_t row_count, int64_t row_length, T* scores, ThreadPool& pool) const {
    const int64_t share = ceil_divide(row_count, pool.thread_count());
    const int64_t block_rows = share < kWalks ? 1 : std::min(round_up(share, kWalks), kBlockRows);
    pool.parallel_for(ceil_divide(row_count, block_rows), block_rows * trees_ * kCyclesPerTree, [&](WorkRange blocks) {
        for (int64_t block = blocks.begin; block < blocks.end; ++block) {
            const int64_t first = block * block_rows;
            score_block(rows + first * row_length, std::min(block_rows, row_count - first), row_length,
                        scores + first * targets_);
        }
    });
}

template class TreeEnsemble<float>;
template class TreeEnsemble<double>;

}  // namespace sardonyx::cpu
