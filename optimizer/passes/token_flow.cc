#include "optimizer/passes/token_flow.h"

#include <algorithm>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/attention.h"
#include "optimizer/passes/independent_axes.h"

namespace sardonyx {
namespace {

using enum attention_input::Index;

constexpr size_t kTokenAxisOfHeads = 2;

bool reads_elements(const Use& use) {
    return !use.node->op().reads_only_shape;
}

/// The input of the product that makes an attention's keys. In a layer that normalises first, the input of that.
Edge* find_embeddings(const Node& attention) {
    Edge* edge = attention.input(kKeys);
    size_t axis = kTokenAxisOfHeads;
    for (bool is_projected = false; !is_projected;) {
        const Node* node = edge->producer();
        const std::optional<InputAxes> axes =
            node != nullptr ? independent_axes(*node, axis, SizeMatch::kOrBroadcast) : std::nullopt;
        const auto followed = axes ? std::ranges::find_if(*axes, &std::optional<size_t>::has_value) - axes->begin() : 0;
        if (!axes || followed == std::ssize(*axes)) {
            return nullptr;
        }
        is_projected = node->is("MatMul");
        edge = node->input(followed);
        axis = (*axes)[followed].value();
    }
    const Node* norm = edge->producer();
    if (norm != nullptr && (norm->is("LayerNormalization") || norm->is("RMSNormalization")) &&
        std::ranges::count_if(norm->input(0)->uses(), reads_elements) > 1) {
        edge = norm->input(0);
    }
    return axis == 1 && edge->facts.rank() == 3 && edge->facts.dim(2).is_constant() ? edge : nullptr;
}

/// Looks through the nodes that repeat a mask or weights. A cast keeps a weight of zero, but not a penalty.
Edge* before_expansion(Edge* edge, bool through_casts) {
    while (edge != nullptr && edge->producer() != nullptr &&
           (edge->producer()->is("Expand") || (through_casts && edge->producer()->is("Cast")))) {
        edge = edge->producer()->input(0);
    }
    return edge;
}

class FlowTracer {
public:
    FlowTracer(const Graph& graph, Edge& embeddings) {
        flow_.embeddings = &embeddings;
        flow_.token_axes.resize(graph.edge_count());
        flow_.token_axes[embeddings.id()] = 1;
        flow_.is_downstream.resize(graph.edge_count());
    }

    /// False if padding may leak through the node.
    bool trace(const Node& node) {
        const auto has_tokens = [&](const Edge* input) { return flow_.token_axis(input).has_value(); };
        const bool reads_tokens = !node.op().reads_only_shape && std::ranges::any_of(node.inputs(), has_tokens);
        const bool may_read_padding = std::ranges::any_of(
            node.inputs(), [&](const Edge* input) { return has_tokens(input) && input != flow_.embeddings; });
        const bool is_followed =
            reads_tokens && (node.is(kAttention) ? attends(node) : pools(node) || passes_tokens_on(node));
        const bool is_downstream =
            is_followed || std::ranges::any_of(node.inputs(), [&](const Edge* input) { return is_late(input); });
        for (const Edge* output : node.outputs()) {
            flow_.is_downstream[output->id()] = is_downstream;
        }
        return is_followed || !reads_tokens || !may_read_padding;
    }

    TokenFlow finish() && { return std::move(flow_); }

private:
    [[nodiscard]] bool is_late(const Edge* edge) const { return edge != nullptr && flow_.is_downstream[edge->id()]; }

    bool attends(const Node& node) {
        const auto& parameters = node.parameters.as<AttentionParameters>();
        const std::optional<size_t> query_axis = flow_.token_axis(node.input(kQueries));
        const bool has_heads = node.output()->facts.rank() == 4 &&
                               query_axis.value_or(kTokenAxisOfHeads) == kTokenAxisOfHeads &&
                               flow_.token_axis(node.input(kKeys)) == kTokenAxisOfHeads &&
                               flow_.token_axis(node.input(kValues)) == kTokenAxisOfHeads;
        const bool masks_fully = parameters.masking == Masking::kHides || parameters.penalty <= kUsualPaddingPenalty;
        const bool sees_itself = parameters.window.behind >= 0 && parameters.window.ahead >= 0 &&
                                 (query_axis || !parameters.window.is_bounded());
        if (!has_heads || !masks_fully || !sees_itself || parameters.mask_length != MaskLength::kExact ||
            node.input(kFirstPositions) != nullptr || node.input(kPastKeys) != nullptr || node.outputs().size() > 1 ||
            flow_.token_axis(node.input(kSinks))) {
            return false;
        }
        const TokenFlow::Masking masking{before_expansion(node.input(kMask), false),
                                         before_expansion(node.input(kBias), false),
                                         before_expansion(node.input(kSecondBias), false), node.input(kKeyBounds)};
        const auto is_computed = [](const Edge* term) { return term != nullptr && !term->is_constant(); };
        if (std::ranges::none_of(masking, is_computed) ||
            std::ranges::any_of(masking, [&](const Edge* term) { return is_late(term); })) {
            return false;
        }
        if (std::ranges::find(flow_.maskings, masking) == flow_.maskings.end()) {
            flow_.maskings.push_back(masking);
        }
        flow_.token_axes[node.output()->id()] = query_axis;
        return true;
    }

    bool pools(const Node& node) {
        const std::optional<Selection> selection = Selection::of(node);
        if (const std::optional<int64_t> position = selection ? selection->position() : std::nullopt;
            position && flow_.token_axis(node.input(0)) == selection->axis) {
            flow_.pooled_positions.push_back(*position);
            return true;
        }
        // Where a token has no weight, any finite row gives the same.
        const bool weighs = node.is("Mul") || node.is("Where");
        for (size_t side = 0; weighs && node.output()->facts.rank() == 3 && side < (node.is("Mul") ? 2 : 1); ++side) {
            Edge* weights = before_expansion(node.input(side), true);
            const Edge* states = node.input(1 - side);
            const bool has_one_for_each_token =
                weights->facts.rank() == 3 && weights->facts.dim(1) != 1 && !weights->is_constant();
            if (has_one_for_each_token && !is_late(weights) && weights != flow_.embeddings &&
                flow_.token_axis(states) == 1 && !flow_.token_axis(node.input(2)) &&
                (flow_.pooling_weights == nullptr || flow_.pooling_weights == weights) &&
                is_only_reduced(*node.output())) {
                flow_.pooling_weights = weights;
                return true;
            }
        }
        return false;
    }

    static bool is_only_reduced(const Edge& edge) {
        return !edge.is_graph_output() && std::ranges::all_of(edge.uses(), [](const Use& use) {
            return use.node->op().name.starts_with("Reduce");
        });
    }

    bool passes_tokens_on(const Node& node) {
        // A Reshape that keeps the axis of the tokens keeps those before it too.
        const std::optional<InputAxes> batch_axes =
            node.is("Reshape") ? InputAxes{0, std::nullopt} : independent_axes(node, 0, SizeMatch::kOrBroadcast);
        for (size_t axis = 1; batch_axes && axis < node.output()->facts.rank(); ++axis) {
            const std::optional<InputAxes> axes = independent_axes(node, axis, SizeMatch::kOrBroadcast);
            bool fits = axes.has_value();
            for (size_t input = 0; fits && input < axes->size(); ++input) {
                const std::optional<size_t> token_axis = flow_.token_axis(node.input(input));
                fits = !token_axis || ((*axes)[input] == token_axis && (*batch_axes)[input] == 0);
            }
            if (fits) {
                for (const Edge* output : node.outputs()) {
                    flow_.token_axes[output->id()] = axis;
                }
                return true;
            }
        }
        return false;
    }

    TokenFlow flow_;
};

}  // namespace

std::optional<TokenFlow> TokenFlow::find(const Graph& graph, bool zeroes_padding) {
    const auto first = std::ranges::find_if(graph.nodes(), [](const Node& node) { return node.is(kAttention); });
    Edge* embeddings =
        first != graph.nodes().end() && first->output()->facts.rank() == 4 ? find_embeddings(*first) : nullptr;
    if (embeddings == nullptr) {
        return std::nullopt;
    }
    FlowTracer tracer(graph, *embeddings);
    for (const Node& node : graph.nodes()) {
        if (node.provider || !tracer.trace(node)) {
            return std::nullopt;
        }
    }
    TokenFlow flow = std::move(tracer).finish();
    const auto shows_padding = [&](const Edge* output) {
        return flow.token_axis(output) && output != embeddings && !(zeroes_padding && flow.token_axis(output) == 1);
    };
    return flow.maskings.empty() || std::ranges::any_of(graph.outputs(), shows_padding) ? std::nullopt
                                                                                        : std::optional(flow);
}

}  // namespace sardonyx
