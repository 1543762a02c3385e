// Joins elementwise nodes that each feed only the next, so that their values pass through the first-level cache alone.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "graph/ops/math/chain.h"
#include "graph/ops/math/epilogue.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

constexpr std::array<std::string_view, 7> kBinaryLinks{"Add", "Sub", "Mul", "Div", "Min", "Max", "PRelu"};
constexpr size_t kMaxLinks = 8;

bool is_binary(const Node& node) {
    return std::ranges::find(kBinaryLinks, node.op().name) != kBinaryLinks.end();
}

/// The attributes of a unary link, if a node can be one.
std::optional<Attributes> unary_attributes(const Node& node, const Target& target) {
    if (!node.is("Clip")) {
        return node.inputs().size() == 1 && target.has_epilogue(node.op().name) ? std::optional(node.attributes)
                                                                                : std::nullopt;
    }
    const auto bound = [&](size_t index) {
        const Facts& facts = node.input(index)->facts;
        return facts.rank() == 0 ? facts.single_number() : std::nullopt;
    };
    if (!bound(1) || !bound(2)) {
        return std::nullopt;
    }
    return Attributes{{"min", static_cast<float>(*bound(1))}, {"max", static_cast<float>(*bound(2))}};
}

bool can_link(const Node& node, const Target& target) {
    return !node.provider && !node.op().custom && node.op().keeps_axes &&
           target.wants_fused(kChainOperator, node.output()->facts.type) &&
           (is_binary(node) || unary_attributes(node, target));
}

class Chain {
public:
    Chain(Node& first, const Target& target) : target_(target), inputs_{first.input(0)} { append(first, 0); }

    /// Takes the only reader of the last link, unless that would make it compute some elements more than once.
    bool grow() {
        const Edge& value = *nodes_.back()->output();
        if (value.uses().size() != 1 || value.is_graph_output() || nodes_.size() == kMaxLinks) {
            return false;
        }
        const auto [reader, input] = value.uses().front();
        if (!can_link(*reader, target_) || !value.facts.shape || value.facts.shape != reader->output()->facts.shape ||
            (is_binary(*reader) && inputs_.size() == kMaxChainInputs)) {
            return false;
        }
        append(*reader, input);
        return true;
    }

    [[nodiscard]] size_t length() const { return nodes_.size(); }

    void replace_links(Graph& graph) {
        attributes_.set("links", links_);
        attributes_.set("operands", operands_);
        attributes_.set("swaps", swaps_);
        Node& last = *nodes_.back();
        replace_node(graph, last, {Builder(graph, last).add(kChainOperator, inputs_, attributes_)});
    }

private:
    void append(Node& node, size_t chained_input) {
        int64_t operand = kNoOperand;
        if (is_binary(node)) {
            Edge* const other = node.input(1 - chained_input);
            operand = std::ranges::find(inputs_, other) - inputs_.begin();
            inputs_.resize(std::max<size_t>(inputs_.size(), operand + 1), other);
        } else {
            const Attributes own = unary_attributes(node, target_).value();
            attributes_.set(fmt::format("{}_{}", length(), kActivationAttribute), std::string(node.op().name));
            for (const auto& [name, value] : own.entries()) {
                attributes_.set(fmt::format("{}_{}{}", length(), kActivationPrefix, name), value);
            }
        }
        nodes_.push_back(&node);
        links_.emplace_back(node.op().name);
        operands_.push_back(operand);
        swaps_.push_back(static_cast<int64_t>(chained_input));
    }

    const Target& target_;
    std::vector<Node*> nodes_;
    std::vector<Edge*> inputs_;
    std::vector<std::string> links_;
    Integers operands_;
    Integers swaps_;
    Attributes attributes_;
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
