#include <algorithm>

#include "graph/inference.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

/// A result may be this large whatever it comes from. Beyond that it may at most double its inputs, as a widening Cast
/// does, so that a small file cannot unfold into a large session.
constexpr double kFreeBytes = 1 << 20;
constexpr double kMaxGrowth = 2;

/// Nothing unless every size is known.
std::optional<double> total_bytes(const std::vector<Edge*>& edges) {
    double bytes = 0;
    for (const Edge* edge : edges) {
        if (edge == nullptr) {
            continue;
        }
        const Dim count = edge->facts.shape ? product(*edge->facts.shape) : Dim();
        if (!count.is_constant()) {
            return std::nullopt;
        }
        bytes += static_cast<double>(count.value()) * static_cast<double>(bit_width(edge->facts.type)) / 8;
    }
    return bytes;
}

bool is_worth_folding(const Node& node) {
    if (!std::ranges::all_of(node.inputs(),
                             [](const Edge* input) { return input == nullptr || input->is_constant(); })) {
        return false;
    }
    const std::optional<double> result = total_bytes(node.outputs());
    return result && *result <= std::max(kFreeBytes, kMaxGrowth * total_bytes(node.inputs()).value_or(0));
}

/// A node that fails stays in the graph, and the run that reaches it reports the error.
std::optional<std::vector<Tensor>> try_to_evaluate(const Node& node, const Evaluator& evaluate) {
    try {
        return evaluate(node);
    } catch (const Error&) {
        return std::nullopt;
    }
}

}  // namespace

bool fold_constants(Graph& graph, const Evaluator& evaluate) {
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        // What was folded earlier in this sweep may have made the shapes clearer.
        refine_shapes(graph, *node);
        if (!is_worth_folding(*node)) {
            continue;
        }
        if (const std::optional<std::vector<Tensor>> results = try_to_evaluate(*node, evaluate)) {
            std::vector<Edge*> constants;
            for (const Tensor& result : *results) {
                constants.push_back(graph.add_constant(result));
            }
            replace_node(graph, *node, constants);
            changed = true;
        }
    }
    return changed;
}

}  // namespace sardonyx
