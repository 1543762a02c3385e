// Moves a Slice or a Gather of positions up through the nodes that compute each position alone. A classifier's last
// layer then computes one row, and a decoder's head one position.
//
//     (Attention(q, k, v) W + x)[:, 0]    ->    Attention(q[:, :, :1], k, v) W + x[:, :1]

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <unordered_map>

#include "graph/ops/axes.h"
#include "graph/ops/products/product_form.h"
#include "optimizer/passes/independent_axes.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// Far more than a layer has. It bounds the time that a graph with many selections takes.
constexpr size_t kMostNarrowedNodes = 200;

/// The nodes whose results are read only through one selection, and which can compute just what that picks.
class Narrowing {
public:
    explicit Narrowing(const Selection& selection) : selection_(selection) {
        // The first and the last position are the right ones of an axis that repeats, too.
        const std::optional<int64_t> position = selection.position();
        const SizeMatch match = position == 0 || position == -1 ? SizeMatch::kOrBroadcast : SizeMatch::kEqual;
        note_read(*selection.node->input(0), selection.axis);
        while (!ready_.empty() && nodes_.size() < kMostNarrowedNodes) {
            const Node& node = *ready_.back();
            ready_.pop_back();
            const size_t axis = reads_.at(node.output()).axis;
            if (const std::optional<InputAxes> axes = independent_axes(node, axis, match); axes && !node.provider) {
                nodes_.push_back({&node, axis, *axes});
                for (size_t input = 0; input < axes->size(); ++input) {
                    if (const std::optional<size_t> input_axis = (*axes)[input]) {
                        note_read(*node.input(input), *input_axis);
                    }
                }
            }
        }
    }

    [[nodiscard]] bool saves_products() const {
        return std::ranges::any_of(nodes_, [](const Narrowed& narrowed) { return narrowed.node->is("MatMul"); });
    }

    /// Returns what stands for the selection's result.
    Edge* build(Builder& builder) {
        for (const auto& [node, axis, input_axes] : nodes_ | std::views::reverse) {
            std::vector<Edge*> inputs = node->inputs();
            for (size_t input = 0; input < inputs.size(); ++input) {
                if (const std::optional<size_t> input_axis = input_axes[input]) {
                    inputs[input] = picked(inputs[input], *input_axis, builder);
                }
            }
            picked_[{node->output(), axis}] = add_for_other_rows(*node, axis, inputs, builder).front();
        }
        const Node& node = *selection_.node;
        Edge* rows = picked(node.input(0), selection_.axis, builder);
        if (node.output()->facts.rank() == rows->facts.rank()) {
            return rows;
        }
        // Unlike a Squeeze, this reports a position that is out of range as the file's own node would.
        return builder.add_like(node, {rows, builder.scalar(0, node.input(1))}).output();
    }

private:
    struct Narrowed {
        const Node* node;
        size_t axis;
        InputAxes input_axes;
    };

    struct Reads {
        size_t axis;
        int64_t remaining;
    };

    /// A node is ready once every reader of its elements has been narrowed along the same axis.
    void note_read(const Edge& edge, size_t axis) {
        const Node* producer = edge.producer();
        if (producer == nullptr || producer->outputs().size() != 1 || edge.is_graph_output()) {
            return;
        }
        if (!reads_.contains(&edge)) {
            const auto reads_elements = [](const Use& use) { return !use.node->op().reads_only_shape; };
            reads_[&edge] = {axis, std::ranges::count_if(edge.uses(), reads_elements)};
        }
        if (Reads& reads = reads_[&edge]; reads.axis == axis && --reads.remaining == 0) {
            ready_.push_back(producer);
        }
    }

    Edge* picked(Edge* edge, size_t axis, Builder& builder) {
        Edge*& rows = picked_[{edge, axis}];
        rows = rows != nullptr ? rows : pick(edge, static_cast<int64_t>(axis), builder);
        return rows;
    }

    Edge* pick(Edge* edge, int64_t axis, Builder& builder) const {
        const Node& node = *selection_.node;
        if (const std::optional<int64_t> position = selection_.position();
            position && node.input(1)->facts.rank() == 0) {
            const int64_t end = *position == -1 ? std::numeric_limits<int64_t>::max() : *position + 1;
            return builder.add(
                "Slice", {edge, builder.integers({*position}), builder.integers({end}), builder.integers({axis})});
        }
        if (node.is("Gather")) {
            return builder.add("Gather", {edge, node.input(1)}, AlongAxis(axis));
        }
        return builder.add("Slice", {edge, node.input(1), node.input(2), builder.integers({axis}), node.input(4)});
    }

    Selection selection_;
    std::vector<Narrowed> nodes_;  // Each comes before those that it reads.
    std::vector<const Node*> ready_;
    std::unordered_map<const Edge*, Reads> reads_;
    std::map<std::pair<const Edge*, size_t>, Edge*> picked_;
};

/// Some exporters flatten the batch and the sequence around each product, which would hide the positions.
Rule flattened_product() {
    const Pattern product =
        op("MatMul", {op("Reshape", {any("x"), any("flat_sizes")}).as("flat"), constant("weights")}).as("product");
    return {.pattern = op("Reshape", {either({product + constant("bias"), product}), any("sizes")}),
            .condition =
                [](const Match& match) {
                    const Facts& data = match["x"]->facts;
                    const Facts& result = match.root().output()->facts;
                    return data.rank() == 3 && result.rank() == 3 && match["flat"]->facts.rank() == 2 &&
                           match["weights"]->facts.rank() == 2 && match["flat"]->facts.dim(1) == data.dim(2) &&
                           result.dim(0) == data.dim(0) && result.dim(1) == data.dim(1) &&
                           (match["bias"] == nullptr || match["bias"]->facts.rank() <= 1);
                },
            .replace =
                [](const Match& match, Builder& builder) {
                    Edge* sums = builder.add_like(match.node("product"), {match["x"], match["weights"]}).output();
                    return match["bias"] != nullptr ? builder.add("Add", {sums, match["bias"]}) : sums;
                }};
}

}  // namespace

void move_selections_up(Graph& graph, const Target& /*target*/, Tally& tally) {
    rewrite(graph, {{"flattened_product", flattened_product()}}, tally);
    int& moved = tally["selected_rows"];
    for (Node* node : graph.snapshot()) {
        const std::optional<Selection> selection = node->is_erased() ? std::nullopt : Selection::of(*node);
        if (!selection) {
            continue;
        }
        if (Narrowing narrowing(*selection); narrowing.saves_products()) {
            Builder builder(graph, *node);
            replace_node(graph, *node, {narrowing.build(builder)});
            ++moved;
        }
    }
}

}  // namespace sardonyx
