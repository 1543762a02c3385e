// Keeps the values of a 16-bit model in float32 from its first product on. That saves two casts around each product,
// and lets the float32 fusions apply. Only the roundings between nodes go: a Cast to 16 bits that the file asks for
// stays, and so do the roundings before outputs, comparisons and subgraphs.

#include <unordered_set>

#include "graph/ops/nn/attention.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

constexpr ElementType kWide = ElementType::kFloat32;

/// Whether a node adds to a cache that passes from one run to the next. Widening it would convert all of that twice.
bool updates_cache(const Node& node) {
    if (!node.is("Concat") && !node.is("TensorScatter")) {
        return node.is("UpdateCache");
    }
    const Edge& past = *node.input(0);
    return past.producer() == nullptr && !past.is_constant() && node.output()->is_graph_output();
}

bool can_widen(const Node& node, const Target& target) {
    const Operator& op = node.op();
    const bool keeps_type = op.result_type == nullptr && op.output_types == nullptr;
    const bool ignores_rounding = op.reads_only_shape || node.is("IsNaN");
    return !node.provider && (keeps_type || ignores_rounding) && op.can_run_early() && !op.custom &&
           !updates_cache(node) && op.data_types(kWide) && target.working_type(node, kWide) == kWide;
}

class Widener {
public:
    Widener(Graph& graph, const Target& target) : graph_(graph), target_(target) {}

    /// Notes those of the results that only round a float32 value, if the target can fuse nothing in their type.
    void note(const std::vector<Edge*>& results) {
        for (const Edge* result : results) {
            const Node* cast = result->producer();
            const ElementType type = result->facts.type;
            if (cast != nullptr && !cast->is_erased() && cast->is("Cast") && cast->input(0)->facts.type == kWide &&
                is_float(type) && bit_width(type) == 16 && !target_.wants_fused("MatMul", type)) {
                roundings_.insert(result);
            }
        }
    }

    void widen_readers() {
        for (Node* node : graph_.snapshot()) {
            if (!node->is_erased() && reads_rounding(*node) && can_widen(*node, target_)) {
                note(compute_in(kWide, graph_, *node));
            }
        }
    }

    void bypass_roundings() {
        for (Node* node : graph_.snapshot()) {
            if (!node->is_erased() && !node->provider && node->is("Cast") && reads_rounding(*node) &&
                node->output()->facts.type == kWide) {
                replace_node(graph_, *node, {unrounded(node->input(0))});
            } else if (!node->is_erased() && !node->provider && node->is(kAttention)) {
                // It reads keys and values of any type, and so has no Cast in front of them.
                std::vector<Edge*> inputs = node->inputs();
                for (const size_t input : {attention_input::kKeys, attention_input::kValues}) {
                    inputs[input] = unrounded(inputs[input]);
                }
                if (inputs != node->inputs()) {
                    replace_node(graph_, *node, Builder(graph_, *node).add_like(*node, inputs).outputs());
                }
            }
        }
    }

private:
    [[nodiscard]] Edge* unrounded(Edge* edge) const {
        return roundings_.contains(edge) ? edge->producer()->input(0) : edge;
    }

    [[nodiscard]] bool reads_rounding(const Node& node) const {
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            if (node.op().input_rule(index).type == InputRule::Type::kData && roundings_.contains(node.input(index))) {
                return true;
            }
        }
        return false;
    }

    Graph& graph_;
    const Target& target_;
    std::unordered_set<const Edge*> roundings_;
};

}  // namespace

void widen_float16(Graph& graph, const Target& target, const std::vector<Edge*>& converted) {
    if (!target.wants_fused("MatMul", kWide)) {
        return;
    }
    Widener widener(graph, target);
    widener.note(converted);
    widener.widen_readers();
    widener.bypass_roundings();
}

}  // namespace sardonyx
