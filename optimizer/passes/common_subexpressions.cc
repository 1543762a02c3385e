#include <unordered_map>
#include <unordered_set>

#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// Exporters repeat axes and scalars for every node. Comparing weights would mean reading them all.
constexpr size_t kLargestMergedConstant = 128;

void merge_small_constants(Graph& graph) {
    std::unordered_map<std::string, Edge*> first_with_contents;
    for (const Node& node : graph.nodes()) {
        for (Edge* input : node.inputs()) {
            if (input == nullptr || !input->is_constant() || !is_computable(input->facts.type) ||
                input->constant().byte_size() > kLargestMergedConstant) {
                continue;
            }
            std::string contents = to_string(input->facts);
            contents.append(static_cast<const char*>(input->constant().data()), input->constant().byte_size());
            graph.replace_uses(input, first_with_contents.emplace(std::move(contents), input).first->second);
        }
    }
}

struct HashComputation {
    size_t operator()(const Node* node) const {
        constexpr size_t kMultiplier = 1'000'003;
        size_t hash = std::hash<std::string>()(to_string(node->attributes) + node->parameters.text()) ^
                      std::hash<const void*>()(&node->op());
        for (const Edge* input : node->inputs()) {
            hash = hash * kMultiplier + (input != nullptr ? input->id() : 0);
        }
        return hash;
    }
};

struct SameComputation {
    bool operator()(const Node* left, const Node* right) const {
        return &left->op() == &right->op() && left->inputs() == right->inputs() &&
               left->attributes == right->attributes && left->parameters == right->parameters &&
               left->outputs().size() == right->outputs().size();
    }
};

}  // namespace

bool merge_common_subexpressions(Graph& graph, Tally& tally) {
    merge_small_constants(graph);
    std::unordered_set<const Node*, HashComputation, SameComputation> computed;
    int& merged = tally["repeated_node"];
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        if (node->op().random) {
            continue;
        }
        if (const auto [first, is_new] = computed.insert(node); !is_new) {
            replace_node(graph, *node, (*first)->outputs());
            ++merged;
            changed = true;
        }
    }
    return changed;
}

}  // namespace sardonyx
