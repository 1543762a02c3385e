// Wraps casts around the nodes that a provider computes in another type than their own.

#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {

bool convert_to_working_types(Graph& graph, const Target& target) {
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        const ElementType type = node->output()->facts.type;
        const ElementType working_type = target.working_type(*node, type);
        if (working_type == type) {
            continue;
        }
        Builder builder(graph, *node);
        std::vector<Edge*> inputs = node->inputs();
        for (size_t index = 0; index < inputs.size(); ++index) {
            if (inputs[index] != nullptr && node->op().parameter(index).type == Parameter::Type::kData) {
                inputs[index] = builder.cast(inputs[index], working_type);
            }
        }
        replace_node(graph, *node, {builder.cast(builder.add(node->op().name, inputs, node->attributes), type)});
        changed = true;
    }
    return changed;
}

}  // namespace sardonyx
