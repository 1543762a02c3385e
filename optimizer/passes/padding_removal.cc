// Runs an encoder on the real tokens of a padded batch alone, where the padding cannot reach a result.
//
// The live tokens of all texts are packed into one sequence, [1, live, width], for the products and all between them.
// Attention and pooling get the padded form back, in which a dead token has the row of a live one.
//
//     embeddings -> pack -> Q, K, V -> unpack -> Attention -> pack -> the rest of the layer -> ... -> unpack -> pooling

#include <algorithm>

#include "graph/builder.h"
#include "graph/ops/nn/attention.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/independent_axes.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/token_flow.h"

namespace sardonyx {
namespace {

/// Builds the encoder again at the end of the graph. An edge gets each of its two forms when a node first asks for it.
class Packer {
public:
    Packer(Graph& graph, const TokenFlow& flow)
        : flow_(flow),
          builder_(graph, flow.embeddings->producer() != nullptr ? flow.embeddings->producer()->origin : "the padding"),
          padded_(graph.edge_count()),
          packed_(graph.edge_count()) {
        std::vector<Edge*> inputs{
            builder_.add("Shape", {flow.embeddings}),
            flow.pooling_weights != nullptr ? builder_.cast(flow.pooling_weights, ElementType::kBool) : nullptr};
        for (const TokenFlow::Masking& masking : flow.maskings) {
            for (Edge* term : masking) {
                inputs.push_back(
                    term != nullptr && is_float(term->facts.type) ? builder_.cast(term, ElementType::kFloat32) : term);
            }
        }
        const Node& live = builder_.add_node(kListLiveRows, inputs, LiveRowsParameters{flow.pooled_positions}, 3);
        rows_ = builder_.add("Unsqueeze", {live.outputs()[0], builder_.integers({0})});
        slots_ = live.outputs()[1];
        is_token_ = live.outputs()[2];
        Edge* sizes = builder_.add("Shape", {builder_.add("Unsqueeze", {slots_, builder_.integers({2})})});
        padded_[flow.embeddings->id()] = builder_.add("Expand", {flow.embeddings, sizes});
    }

    void add(const Node& node) {
        const bool packs = suits_packing(node);
        std::vector<Edge*> inputs = node.inputs();
        for (Edge*& input : inputs) {
            input = packs && flow_.token_axis(input) ? packed(*input) : padded(input);
        }
        if (node.op().reads_only_shape && flow_.token_axis(node.input(0))) {
            inputs.front() = placeholder(*node.input(0));
        }
        const std::optional<size_t> axis = flow_.token_axis(node.output());
        const std::vector<Edge*> outputs =
            axis ? add_for_other_rows(node, *axis, inputs, builder_) : builder_.add_like(node, inputs).outputs();
        outputs.front()->producer()->origin = node.origin;
        for (size_t index = 0; index < outputs.size(); ++index) {
            outputs[index]->name = node.outputs()[index]->name;
            (packs ? packed_ : padded_)[node.outputs()[index]->id()] = outputs[index];
        }
    }

    Edge* result(Edge& output) {
        Edge* values = padded(&output);
        if (!flow_.token_axis(&output)) {
            return values;
        }
        Integers sizes(values->facts.rank().value(), 1);
        sizes[0] = sizes[1] = 0;
        Edge* is_token = builder_.add("Reshape", {is_token_, builder_.integers(sizes)}, ReshapeParameters());
        return builder_.add("Where", {is_token, values, builder_.scalar(0, values)});
    }

private:
    static bool has_plain_rows(const Edge& edge) { return edge.facts.rank() == 3 && edge.facts.dim(2).is_constant(); }

    /// A product is worth packing for. Other nodes follow their inputs.
    [[nodiscard]] bool suits_packing(const Node& node) const {
        const auto can_pack = [&](const Edge* edge) { return flow_.token_axis(edge) == 1 && has_plain_rows(*edge); };
        if (!std::ranges::all_of(node.outputs(), can_pack) || node.is("Reshape") || node.is("Transpose")) {
            return false;
        }
        const InputAxes batch_axes = independent_axes(node, 0, SizeMatch::kOrBroadcast).value();
        const InputAxes token_axes = independent_axes(node, 1, SizeMatch::kOrBroadcast).value();
        bool is_worthwhile = node.is("MatMul");
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            const Edge* input = node.input(index);
            const auto varies_along = [&](std::optional<size_t> axis) {
                return axis && input->facts.dim(static_cast<int64_t>(*axis)) != 1;
            };
            if (flow_.token_axis(input) ? !can_pack(input)
                                        : varies_along(batch_axes[index]) || varies_along(token_axes[index])) {
                return false;
            }
            is_worthwhile |= input != nullptr && packed_[input->id()] != nullptr;
        }
        return is_worthwhile;
    }

    Edge* as_matrix(Edge* rows, const Edge& like) {
        return builder_.reshape(rows, builder_.integers({-1, like.facts.dim(2).value()}));
    }

    Edge* packed(const Edge& edge) {
        Edge*& form = packed_[edge.id()];
        form = form != nullptr ? form : builder_.add(kGatherRows, {as_matrix(padded_[edge.id()], edge), rows_});
        return form;
    }

    Edge* padded(Edge* edge) {
        if (edge == nullptr) {
            return nullptr;
        }
        Edge*& form = padded_[edge->id()];
        if (form == nullptr && packed_[edge->id()] != nullptr) {
            form = builder_.add(kGatherRows, {as_matrix(packed_[edge->id()], *edge), slots_});
        } else if (form == nullptr && edge->producer() != nullptr && edge->producer()->is("Expand")) {
            // The list of rows ends a segment, and a view that passed to the next would be copied out in full.
            form =
                builder_.add_like(*edge->producer(), {padded(edge->producer()->input(0)), edge->producer()->input(1)})
                    .output();
        }
        return form != nullptr ? form : edge;
    }

    /// A view that has the edge's padded shape, and saves unpacking it.
    Edge* placeholder(Edge& edge) {
        if (packed_[edge.id()] == nullptr) {
            return padded(&edge);
        }
        Edge* column = builder_.add("Unsqueeze", {slots_, builder_.integers({2})});
        return builder_.add("Expand", {column, builder_.integers({edge.facts.dim(2).value()})});
    }

    const TokenFlow& flow_;
    Builder builder_;
    std::vector<Edge*> padded_;
    std::vector<Edge*> packed_;
    Edge* rows_ = nullptr;
    Edge* slots_ = nullptr;
    Edge* is_token_ = nullptr;
};

}  // namespace

void remove_padding(Graph& graph, bool zeroes_padding, Tally& tally) {
    int& packed = tally["packed_tokens"];
    const std::optional<TokenFlow> flow = TokenFlow::find(graph, zeroes_padding);
    if (!flow) {
        return;
    }
    const std::vector<Node*> nodes = graph.snapshot();
    Packer packer(graph, *flow);
    for (const Node* node : nodes) {
        if (flow->is_downstream[node->output()->id()]) {
            packer.add(*node);
        }
    }
    for (Edge* output : std::vector(graph.outputs())) {
        if (output->is_graph_output() && flow->is_downstream[output->id()]) {
            graph.replace_uses(output, packer.result(*output));
        }
    }
    remove_dead_code(graph, tally);
    ++packed;
}

}  // namespace sardonyx
