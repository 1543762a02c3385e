#include "graph/builder.h"

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/inference.h"
#include "graph/ops/math/conversions.h"
#include "graph/ops/tensor/reshaping.h"

namespace sardonyx {

Edge* Builder::add(std::string_view op, std::vector<Edge*> inputs, Parameters parameters) {
    return add_node(op, std::move(inputs), std::move(parameters), 1).output();
}

Node& Builder::add_node(std::string_view op, std::vector<Edge*> inputs, Parameters parameters, size_t output_count) {
    const Operator* definition = find_operator(op);
    if (definition == nullptr) {
        fail(ErrorCode::kInternal, "there is no operator {}", op);
    }
    return add_node(*definition, std::move(inputs), std::move(parameters), output_count);
}

Node& Builder::add_node(const Operator& op, std::vector<Edge*> inputs, Parameters parameters, size_t output_count) {
    Node& node = graph_.add_node(op, std::move(inputs), output_count, before_);
    node.parameters = parameters.empty() ? Parameters(op.defaults) : std::move(parameters);
    node.origin = origin_;
    const std::vector<Facts> types = infer_types(node);
    for (size_t index = 0; index < output_count; ++index) {
        node.outputs()[index]->facts = types[index];
    }
    refine_shapes(graph_, node);
    added_nodes_.push_back(&node);
    return node;
}

Node& Builder::add_like(const Node& node, std::vector<Edge*> inputs) {
    return add_node(node.op(), std::move(inputs), node.parameters, node.outputs().size());
}

std::vector<Edge*> Builder::add_copy_of(const Graph& other, std::span<Edge* const> inputs) {
    std::vector<Edge*> copies(other.edge_count());
    for (size_t index = 0; index < other.inputs().size(); ++index) {
        copies[other.inputs()[index]->id()] = inputs[index];
    }
    const auto copies_of = [&](std::vector<Edge*> edges) {
        for (Edge*& edge : edges) {
            if (edge != nullptr && copies[edge->id()] == nullptr) {
                copies[edge->id()] = constant(edge->constant());
            }
            edge = edge != nullptr ? copies[edge->id()] : nullptr;
        }
        return edges;
    };
    for (const Node& node : other.nodes()) {
        Node& copy = add_like(node, copies_of(node.inputs()));
        copy.origin = node.origin;
        for (size_t index = 0; index < node.outputs().size(); ++index) {
            copy.outputs()[index]->name = node.outputs()[index]->name;
            copies[node.outputs()[index]->id()] = copy.outputs()[index];
        }
    }
    return copies_of(other.outputs());
}

Edge* Builder::integers(const Integers& elements) {
    return constant(integer_vector(elements));
}

Edge* Builder::scalar(double number, const Edge* like) {
    return constant(scalar_tensor(like->facts.type, number));
}

Edge* Builder::cast(Edge* edge, ElementType type) {
    return edge->facts.type == type ? edge : add("Cast", {edge}, CastParameters{type});
}

Edge* Builder::transpose(Edge* edge, const Integers& permutation) {
    return add("Transpose", {edge}, TransposeParameters{permutation});
}

Edge* Builder::reshape(Edge* edge, Edge* sizes) {
    return add("Reshape", {edge, sizes}, ReshapeParameters{.allows_zero = true});
}

}  // namespace sardonyx
