#include "optimizer/folding_budget.h"

#include <algorithm>

#include "core/io/file_weights.h"

namespace sardonyx {
namespace {

constexpr double kGrowthForAnyGraph = 16 << 20;

/// Enough to widen every weight, and for both branches of an If to transpose a table that they share.
constexpr double kCopiesOfEachConstant = 2;

double bytes_of(const Edge& constant) {
    return static_cast<double>(constant.constant().byte_size());
}

double widened_bytes_of(const Edge& constant) {
    return std::max(bytes_of(constant), static_cast<double>(constant.constant().element_count() * sizeof(float)));
}

}  // namespace

FoldingBudget::FoldingBudget(const Graph& graph) : bytes_left_(kGrowthForAnyGraph) {
    allow_for_constants(graph);
}

void FoldingBudget::allow_for_constants(const Graph& graph) {
    for (const Node& node : graph.nodes()) {
        for (const Edge* input : node.inputs()) {
            if (input == nullptr || !input->is_constant()) {
                continue;
            }
            const auto [holder, is_new] = holders_.try_emplace(identity_of_elements(input->constant()), input);
            if (is_new) {
                bytes_left_ += kCopiesOfEachConstant * widened_bytes_of(*input);
            } else if (holder != input) {
                holder = nullptr;
            }
        }
        for (const Graph* subgraph : node.subgraphs()) {
            allow_for_constants(*subgraph);
        }
    }
}

bool FoldingBudget::frees(const Node& node, const Edge& input) const {
    const Edge* const* holder = holders_.find(identity_of_elements(input.constant()));
    return holder != nullptr && *holder == &input && !input.is_graph_output() &&
           std::ranges::all_of(input.uses(), [&](const Use& use) { return use.node == &node; });
}

bool FoldingBudget::admits(const Node& node, double result_bytes) const {
    double growth = result_bytes;
    for (const Edge* input : distinct_inputs(node)) {
        growth -= frees(node, *input) ? bytes_of(*input) : 0;
    }
    return growth <= std::max(bytes_left_, 0.0);
}

void FoldingBudget::charge(const Node& node, const std::vector<Edge*>& results) {
    std::vector<const void*> kept;
    for (const Edge* input : distinct_inputs(node)) {
        if (frees(node, *input)) {
            bytes_left_ += bytes_of(*input);
            holders_[identity_of_elements(input->constant())] = nullptr;
        } else {
            kept.push_back(identity_of_elements(input->constant()));
        }
    }
    for (const Edge* result : results) {
        const void* elements = identity_of_elements(result->constant());
        // The result of an Identity, for one, may be the very elements of its input.
        const bool is_shared = std::ranges::find(kept, elements) != kept.end();
        holders_[elements] = is_shared ? nullptr : result;
        bytes_left_ -= is_shared ? 0 : bytes_of(*result);
    }
}

std::vector<Edge*> distinct_inputs(const Node& node) {
    std::vector<Edge*> distinct = node.inputs();
    std::erase(distinct, nullptr);
    std::ranges::sort(distinct);
    distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    return distinct;
}

}  // namespace sardonyx
