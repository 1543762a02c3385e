#include <functional>
#include <string_view>

#include "core/memory/flat_map.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// Exporters repeat axes and scalars for every node. Comparing weights would mean reading them all.
constexpr size_t kLargestMergedConstant = 128;

constexpr size_t kHashMultiplier = 1'000'003;

std::string_view bytes_of(const Edge* constant) {
    return {static_cast<const char*>(constant->constant().data()), constant->constant().byte_size()};
}

struct HashContents {
    size_t operator()(const Edge* constant) const {
        size_t hash = std::hash<std::string_view>()(bytes_of(constant));
        // Empty tensors differ in nothing but their shapes.
        for (const int64_t size : constant->constant().shape()) {
            hash = hash * kHashMultiplier + static_cast<size_t>(size);
        }
        return hash;
    }
};

struct SameContents {
    bool operator()(const Edge* left, const Edge* right) const {
        return left->facts.type == right->facts.type && left->facts.shape == right->facts.shape &&
               bytes_of(left) == bytes_of(right);
    }
};

void merge_small_constants(Graph& graph) {
    FlatMap<const Edge*, Edge*, HashContents, SameContents> first_with_contents;
    for (const Node& node : graph.nodes()) {
        for (Edge* input : node.inputs()) {
            if (input == nullptr || !input->is_constant() || !is_computable(input->facts.type) ||
                input->constant().byte_size() > kLargestMergedConstant) {
                continue;
            }
            graph.replace_uses(input, first_with_contents.try_emplace(input, input).first);
        }
    }
}

struct HashComputation {
    size_t operator()(const Node* node) const {
        size_t hash = std::hash<std::string>()(node->parameters.text()) ^ std::hash<const void*>()(&node->op());
        for (const Edge* input : node->inputs()) {
            hash = hash * kHashMultiplier + (input != nullptr ? input->id() : 0);
        }
        return hash;
    }
};

struct SameComputation {
    bool operator()(const Node* left, const Node* right) const {
        return &left->op() == &right->op() && left->inputs() == right->inputs() &&
               left->parameters == right->parameters && left->outputs().size() == right->outputs().size();
    }
};

}  // namespace

bool merge_common_subexpressions(Graph& graph, Tally& tally) {
    merge_small_constants(graph);
    FlatMap<const Node*, const Node*, HashComputation, SameComputation> computed;
    int& merged = tally["repeated_node"];
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        if (node->op().random) {
            continue;
        }
        if (const auto [first, is_new] = computed.try_emplace(node, node); !is_new) {
            replace_node(graph, *node, first->outputs());
            ++merged;
            changed = true;
        }
    }
    return changed;
}

}  // namespace sardonyx
