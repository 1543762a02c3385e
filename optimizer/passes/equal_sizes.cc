// Finds inputs whose free sizes must be equal, and gives them one symbol.
//
// An exporter that knows the tokens and their mask to be equally long takes that length from either. It shows where a
// projection is split into heads: with other lengths, the number of heads would be their ratio.
//
//     Transpose(Reshape(x: [batch, s2, 512], [batch, s4, -1, 64]), [0, 2, 1, 3])    =>    s4 is s2

#include <algorithm>

#include "graph/inference.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

bool splits_into_heads(const Node& reshape) {
    const Facts& rows = reshape.input(0)->facts;
    const Facts& heads = reshape.output()->facts;
    const auto puts_heads_first = [](const Use& use) {
        return use.node->is("Transpose") && use.node->output()->facts.shape && permutation_of(*use.node, 4)[1] == 2;
    };
    return rows.rank() == 3 && heads.rank() == 4 && rows.dim(2).is_constant() && heads.dim(3).is_constant() &&
           !heads.dim(2).is_constant() && std::ranges::any_of(reshape.output()->uses(), puts_heads_first);
}

/// The input that has this free size on this axis, or null.
Edge* input_with(const Graph& graph, int64_t axis, const Dim& size) {
    const auto has_it = [&](const Edge* input) { return input->facts.rank() == 2 && input->facts.dim(axis) == size; };
    const auto found = std::ranges::find_if(graph.inputs(), has_it);
    return !size.is_constant() && found != graph.inputs().end() ? *found : nullptr;
}

bool unify(Graph& graph, const Node& reshape) {
    bool has_changed = false;
    for (const int64_t axis : {0, 1}) {
        const Dim own = reshape.input(0)->facts.dim(axis);
        const Dim given = reshape.output()->facts.dim(axis);
        if (Edge* other = input_with(graph, axis, given);
            other != nullptr && own != given && input_with(graph, axis, own) != nullptr) {
            other->facts.shape.value()[axis] = own;
            has_changed = true;
        }
    }
    return has_changed;
}

void infer_again(Graph& graph) {
    for (Node* node : graph.snapshot()) {
        const std::vector<Facts> types = infer_types(*node);
        for (size_t index = 0; index < node->outputs().size(); ++index) {
            node->outputs()[index]->facts = types[index];
        }
        refine_shapes(graph, *node);
    }
}

}  // namespace

bool unify_equal_sizes(Graph& graph, Tally& tally) {
    int& unified = tally["equal_sizes"];
    for (const Node& node : graph.nodes()) {
        if (node.is("Reshape") && splits_into_heads(node) && unify(graph, node)) {
            infer_again(graph);
            ++unified;
            return true;
        }
    }
    return false;
}

}  // namespace sardonyx
