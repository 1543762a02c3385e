#include "graph/onnx/lowering/ml/forest_formats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/fail.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"

namespace sardonyx::ml {
namespace {

/// Reads lists that must all have one length.
class Columns {
public:
    Columns(const Attributes& attributes, size_t length) : attributes_(attributes), length_(length) {}

    [[nodiscard]] Integers integers(const std::string& name) const {
        return checked(name, integers_in(attributes_, name));
    }

    /// All zeros if it is absent.
    [[nodiscard]] Integers optional_flags(const std::string& name) const {
        return find_list(attributes_, {name}) ? integers(name) : Integers(length_);
    }

    /// Older operators have a second name for a list in double precision.
    [[nodiscard]] std::vector<double> numbers(const std::string& name) const {
        return checked(name, numbers_in(attributes_, {name, name + "_as_tensor"}));
    }

private:
    template <typename T>
    [[nodiscard]] std::vector<T> checked(const std::string& name, std::vector<T> list) const {
        require(list.size() == length_, "'{}' has {} elements, but must have {}", name, list.size(), length_);
        return list;
    }

    const Attributes& attributes_;
    size_t length_;
};

/// Finds a node's branch by its tree and its number in that tree.
class NodeDirectory {
public:
    NodeDirectory(const Integers& trees, const Integers& numbers, const std::vector<std::string>& modes) {
        int64_t splits = 0;
        for (size_t node = 0; node < modes.size(); ++node) {
            const int64_t branch = modes[node] == "LEAF" ? Forest::leaf_branch(leaf_count_++) : splits++;
            entries_.push_back({{trees[node], numbers[node]}, branch});
        }
        std::ranges::sort(entries_, {}, &Entry::name);
        if (const auto repeated = std::ranges::adjacent_find(entries_, {}, &Entry::name); repeated != entries_.end()) {
            fail(ErrorCode::kInvalidArgument, "tree {} lists node {} twice", repeated->name.first,
                 repeated->name.second);
        }
    }

    [[nodiscard]] int64_t branch(int64_t tree, int64_t number) const {
        const std::pair name(tree, number);
        const auto entry = std::ranges::lower_bound(entries_, name, {}, &Entry::name);
        require(entry != entries_.end() && entry->name == name, "tree {} has no node {}", tree, number);
        return entry->branch;
    }

    [[nodiscard]] int64_t leaf_count() const { return leaf_count_; }

private:
    struct Entry {
        std::pair<int64_t, int64_t> name;
        int64_t branch;
    };

    std::vector<Entry> entries_;
    int64_t leaf_count_ = 0;
};

SplitMode named_mode(std::string_view name) {
    constexpr std::array<std::string_view, 6> kNames{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                                     "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    const auto* found = std::ranges::find(kNames, name);
    require(found != kNames.end(), "there is no node mode '{}'", name);
    return static_cast<SplitMode>(found - kNames.begin());
}

void read_numbered_votes(const Attributes& attributes, const std::string& prefix, const NodeDirectory& directory,
                         Forest& forest) {
    const Integers targets = integers_in(attributes, prefix + "_ids");
    const Columns columns(attributes, targets.size());
    const Integers trees = columns.integers(prefix + "_treeids");
    const Integers numbers = columns.integers(prefix + "_nodeids");
    const std::vector<double> weights = columns.numbers(prefix + "_weights");
    for (size_t vote = 0; vote < targets.size(); ++vote) {
        // Old converters give weights to splits too, which no row ends at.
        if (const int64_t branch = directory.branch(trees[vote], numbers[vote]); branch < 0) {
            forest.add_vote({.leaf = ~branch, .target = targets[vote], .weight = weights[vote]});
        }
    }
}

/// Takes the next set off the front of a list in which NaN ends each.
std::span<const double> take_set(std::span<const double>& sets) {
    require(!sets.empty(), "membership_values has too few sets");
    const std::span<const double> set(sets.begin(), std::ranges::find_if(sets, [](double x) { return std::isnan(x); }));
    sets = sets.subspan(std::min(set.size() + 1, sets.size()));
    return set;
}

}  // namespace

TreeLists read_numbered_nodes(const Attributes& attributes, const std::string& vote_prefix, ElementType type,
                              int64_t targets) {
    const std::vector<std::string>& modes = attributes.texts("nodes_modes");
    const Columns columns(attributes, modes.size());
    const Integers trees = columns.integers("nodes_treeids");
    const Integers numbers = columns.integers("nodes_nodeids");
    const Integers features = columns.integers("nodes_featureids");
    const Integers if_true = columns.integers("nodes_truenodeids");
    const Integers if_false = columns.integers("nodes_falsenodeids");
    const Integers missing_is_true = columns.optional_flags("nodes_missing_value_tracks_true");
    const std::vector<double> values = columns.numbers("nodes_values");

    const NodeDirectory directory(trees, numbers, modes);
    Forest forest(type, targets);
    std::set<int64_t> seen_trees;
    for (size_t node = 0; node < modes.size(); ++node) {
        const int64_t tree = trees[node];
        // The node that a tree lists first is its root.
        if (seen_trees.insert(tree).second) {
            forest.add_tree(directory.branch(tree, numbers[node]));
        }
        if (modes[node] != "LEAF") {
            forest.add_split({.mode = named_mode(modes[node]),
                              .feature = features[node],
                              .value = values[node],
                              .missing_is_true = missing_is_true[node] != 0,
                              .if_true = directory.branch(tree, if_true[node]),
                              .if_false = directory.branch(tree, if_false[node])});
        }
    }
    read_numbered_votes(attributes, vote_prefix, directory, forest);
    return forest.finish(directory.leaf_count());
}

TreeLists read_splits_and_leaves(const Attributes& attributes, ElementType type) {
    const Integers modes = integers_in(attributes, "nodes_modes");
    const Columns columns(attributes, modes.size());
    const Integers features = columns.integers("nodes_featureids");
    const Integers if_true = columns.integers("nodes_truenodeids");
    const Integers if_false = columns.integers("nodes_falsenodeids");
    const Integers true_is_leaf = columns.integers("nodes_trueleafs");
    const Integers false_is_leaf = columns.integers("nodes_falseleafs");
    const Integers missing_is_true = columns.optional_flags("nodes_missing_value_tracks_true");
    const std::vector<double> values = columns.numbers("nodes_splits");
    const Integers targets = integers_in(attributes, "leaf_targetids");
    const std::vector<double> weights = Columns(attributes, targets.size()).numbers("leaf_weights");
    const std::vector<double> all_sets = numbers_in(attributes, {"membership_values"});

    const auto branch = [&](int64_t position, bool is_leaf) {
        const int64_t count = is_leaf ? std::ssize(targets) : std::ssize(modes);
        require(position >= 0 && position < count, "there is no {} {} among {}", is_leaf ? "leaf" : "node", position,
                count);
        return is_leaf ? Forest::leaf_branch(position) : position;
    };
    Forest forest(type, attributes.integer("n_targets"));
    for (const int64_t root : attributes.integers("tree_roots")) {
        forest.add_tree(branch(root, false));
    }
    std::span<const double> sets = all_sets;
    for (size_t node = 0; node < modes.size(); ++node) {
        require(modes[node] >= 0 && modes[node] <= static_cast<int64_t>(SplitMode::kMember), "there is no node mode {}",
                modes[node]);
        const auto mode = static_cast<SplitMode>(modes[node]);
        forest.add_split({.mode = mode,
                          .feature = features[node],
                          .value = values[node],
                          .members = mode == SplitMode::kMember ? take_set(sets) : std::span<const double>(),
                          .missing_is_true = missing_is_true[node] != 0,
                          .if_true = branch(if_true[node], true_is_leaf[node] != 0),
                          .if_false = branch(if_false[node], false_is_leaf[node] != 0)});
    }
    for (int64_t leaf = 0; leaf < std::ssize(targets); ++leaf) {
        forest.add_vote({.leaf = leaf, .target = targets[leaf], .weight = weights[leaf]});
    }
    return forest.finish(std::ssize(targets));
}

}  // namespace sardonyx::ml
