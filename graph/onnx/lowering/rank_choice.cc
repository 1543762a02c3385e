#include "graph/onnx/lowering/rank_choice.h"
#include "graph/ops/eager/control_flow.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

struct RankBranch {
    std::shared_ptr<Graph> graph = std::make_shared<Graph>();
    std::vector<Edge*> captures;
    std::vector<size_t> outputs;  ///< Which output of the node each of the graph's stands for.
};

/// The node in a graph of its own, where `input` has one of `ranks`.
RankBranch branch_for_ranks(SourceNode node, size_t input, const Integers& ranks, const std::string& origin) {
    RankBranch branch;
    Builder builder(*branch.graph, origin);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
        Edge*& edge = node.inputs[index];
        if (edge != nullptr && edge->is_constant()) {
            edge = builder.constant(edge->constant());
        } else if (edge != nullptr) {
            Facts facts = edge->facts.without_symbols();
            if (index == input && ranks.size() == 1) {
                facts.shape = Dims(static_cast<size_t>(ranks.front()));
            }
            branch.captures.push_back(edge);
            edge = branch.graph->add_input(edge->name, facts);
        }
    }
    const Outputs outputs = ranks.size() == 1 ? lower(node, builder) : lower_for_each_rank(node, input, ranks, builder);
    for (size_t index = 0; index < outputs.size(); ++index) {
        if (outputs[index] != nullptr && (index == 0 || node.wants(index))) {
            branch.graph->add_output(outputs[index]);
            branch.outputs.push_back(index);
        }
    }
    return branch;
}

}  // namespace

bool lacks_rank(const SourceNode& node, size_t input) {
    return node.optional_input(input) != nullptr && !node.input(input)->facts.rank();
}

Outputs lower_for_each_rank(const SourceNode& node, size_t input, const Integers& ranks, Builder& builder) {
    const Node& rank = builder.add_node("CheckedRank", {node.input(input)}, CheckedRankParameters{ranks}, 1);
    const RankBranch first = branch_for_ranks(node, input, {ranks.front()}, rank.origin);
    const RankBranch others = branch_for_ranks(node, input, {ranks.begin() + 1, ranks.end()}, rank.origin);

    std::vector<Edge*> inputs{builder.add("Equal", {rank.output(), builder.integers({ranks.front()})})};
    inputs.insert(inputs.end(), first.captures.begin(), first.captures.end());
    inputs.insert(inputs.end(), others.captures.begin(), others.captures.end());
    const Node& choice = builder.add_node("If", inputs, IfParameters{first.graph, others.graph}, first.outputs.size());
    Outputs outputs(first.outputs.back() + 1);
    for (size_t index = 0; index < first.outputs.size(); ++index) {
        outputs[first.outputs[index]] = choice.outputs()[index];
    }
    return outputs;
}

}  // namespace sardonyx
