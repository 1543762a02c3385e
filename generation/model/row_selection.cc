#include "generation/model/row_selection.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "core/fail.h"

namespace sardonyx::generation {
namespace {

std::vector<bool> what_depends_on_inputs(const Graph& graph) {
    std::vector<bool> varies(graph.edge_count());
    for (const Edge* input : graph.inputs()) {
        varies[input->id()] = true;
    }
    for (const Node& node : graph.nodes()) {
        const bool reads_inputs = std::ranges::any_of(
            node.inputs(), [&](const Edge* input) { return input != nullptr && varies[input->id()]; });
        for (const Edge* output : node.outputs()) {
            varies[output->id()] = reads_inputs;
        }
    }
    return varies;
}

}  // namespace

RowSelection find_row_selection(const Graph& graph, const Edge& logits, const TrialStep& prompt) {
    const std::vector<bool> varies = what_depends_on_inputs(graph);
    const Facts& result = prompt.facts_of(logits);
    RowSelection selection{.vocabulary = result.dim(-1).value(), .keeps_last_token = result.dim(-2) == 1};
    std::unordered_set<const Edge*> frontier{&logits};
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (frontier.size() == 1) {
            const Edge* edge = *frontier.begin();
            const Facts& facts = prompt.facts_of(*edge);
            if (is_float(facts.type) && facts.rank() == 3 && facts.dim(1) == prompt.token_count() &&
                facts.dim(2).is_constant()) {
                selection.edge = edge;
                selection.width = facts.dim(2).value();
            }
        }
        size_t needed_outputs = 0;
        for (const Edge* output : node.outputs()) {
            needed_outputs += frontier.erase(output);
        }
        for (const Edge* input : node.inputs()) {
            if (needed_outputs > 0 && input != nullptr && varies[input->id()]) {
                frontier.insert(input);
            }
        }
    }
    if (selection.edge == nullptr || selection.vocabulary <= 0) {
        fail(ErrorCode::kNotImplemented,
             "its logits are {} for a prompt of {} tokens, and do not come from a row for each", to_string(result),
             prompt.token_count());
    }
    return selection;
}

}  // namespace sardonyx::generation
