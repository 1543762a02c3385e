// Keeps the values of a 16-bit model in float32 from its first product on. That saves two casts around each product,
// and lets the float32 fusions apply. Only the roundings between nodes go: a Cast to 16 bits that the file asks for
// stays, and so do the roundings before outputs, comparisons and subgraphs.

#include <algorithm>
#include <unordered_set>

#include "graph/inference.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

constexpr ElementType kWide = ElementType::kFloat32;

bool can_widen(const Node& node, const Target& target) {
    const Operator& op = node.op();
    const bool keeps_type = op.result_type == nullptr && op.output_types == nullptr;
    const bool ignores_rounding = op.reads_only_shape || node.is("IsNaN");
    return !node.provider && (keeps_type || ignores_rounding) && op.can_run_early() && !op.custom &&
           op.data_types(kWide) && target.working_type(node, kWide) == kWide;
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
                replace_node(graph_, *node, {node->input(0)->producer()->input(0)});
            }
        }
    }

private:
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
