// Joins elementwise nodes that each feed only the next, so that their values pass through the first-level cache alone.

#include <algorithm>
#include <optional>
#include <vector>

#include "graph/ops/math/elementwise.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

constexpr size_t kMaxLinks = 8;

bool can_link(const Node& node, const Target& target) {
    if (node.provider || !node.op().keeps_axes || !target.wants_fused(kChainOperator, node.output()->facts.type)) {
        return false;
    }
    if (const std::optional<BinaryKind> kind = binary_kind(node)) {
        return target.wants_program(kChainOperator, {BinaryStep{*kind, 0}});
    }
    const std::optional<UnaryFunction> function = unary_function(node);
    return function && target.wants_program(kChainOperator, {*function});
}

class Chain {
public:
    Chain(Node& first, const Target& target) : target_(target), inputs_{first.input(0)} { append(first, 0); }

    /// Takes the only reader of the last link, unless that would make it compute some elements more than once.
    bool grow() {
        const Edge& value = *last_->output();
        if (value.uses().size() != 1 || value.is_graph_output() || steps_.size() == kMaxLinks) {
            return false;
        }
        const auto [reader, input] = value.uses().front();
        if (!can_link(*reader, target_) || !value.facts.shape || value.facts.shape != reader->output()->facts.shape ||
            (binary_kind(*reader) && inputs_.size() == kMaxChainInputs)) {
            return false;
        }
        append(*reader, input);
        return true;
    }

    [[nodiscard]] size_t length() const { return steps_.size(); }

    void replace_links(Graph& graph) {
        replace_node(graph, *last_, {Builder(graph, *last_).add(kChainOperator, inputs_, ChainParameters{steps_})});
    }

private:
    void append(Node& node, size_t chained_input) {
        last_ = &node;
        const std::optional<BinaryKind> kind = binary_kind(node);
        if (!kind) {
            steps_.emplace_back(unary_function(node).value());
            return;
        }
        Edge* const other = node.input(1 - chained_input);
        const auto input = static_cast<size_t>(std::ranges::find(inputs_, other) - inputs_.begin());
        inputs_.resize(std::max(inputs_.size(), input + 1), other);
        steps_.emplace_back(BinaryStep{*kind, input, chained_input == 1});
    }

    const Target& target_;
    Node* last_ = nullptr;
    std::vector<Edge*> inputs_;
    ElementwiseProgram steps_;
};

}  // namespace

void fuse_chains(Graph& graph, const Target& target, Tally& tally) {
    int& fused = tally["elementwise_chain"];
    for (Node* node : graph.snapshot()) {
        if (node->is_erased() || !can_link(*node, target)) {
            continue;
        }
        Chain chain(*node, target);
        while (chain.grow()) {
        }
        if (chain.length() > 1) {
            chain.replace_links(graph);
            ++fused;
        }
    }
}

}  // namespace sardonyx
