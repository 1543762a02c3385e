// Wraps casts around the nodes that a provider computes in another type than their own.

#include "graph/inference.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

bool is_data(const Node& node, size_t input) {
    const InputRule::Type rule = node.op().input_rule(input).type;
    return rule == InputRule::Type::kData ||
           (rule == InputRule::Type::kDataOrCodes && node.input(input)->facts.type == data_type_of(node));
}

}  // namespace

std::vector<Edge*> compute_in(ElementType type, Graph& graph, Node& node) {
    Builder builder(graph, node);
    std::vector<Edge*> inputs = node.inputs();
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (inputs[index] != nullptr && is_data(node, index)) {
            inputs[index] = builder.cast(inputs[index], type);
        }
    }
    std::vector<Edge*> outputs = builder.add_like(node, inputs).outputs();
    for (size_t index = 0; index < outputs.size(); ++index) {
        outputs[index] = builder.cast(outputs[index], node.outputs()[index]->facts.type);
    }
    replace_node(graph, node, outputs);
    return outputs;
}

std::vector<Edge*> convert_to_working_types(Graph& graph, const Target& target) {
    std::vector<Edge*> converted;
    for (Node* node : graph.snapshot()) {
        const ElementType type = data_type_of(*node);
        const ElementType working_type = node->provider ? type : target.working_type(*node, type);
        if (working_type == type) {
            continue;
        }
        const std::vector<Edge*> outputs = compute_in(working_type, graph, *node);
        converted.insert(converted.end(), outputs.begin(), outputs.end());
    }
    return converted;
}

}  // namespace sardonyx
