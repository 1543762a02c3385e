#include "graph/builder.h"

#include "core/fail.h"
#include "core/tensor_elements.h"
#include "graph/inference.h"

namespace sardonyx {

Edge* Builder::add(std::string_view op, std::vector<Edge*> inputs, Attributes attributes) {
    return add_node(op, std::move(inputs), std::move(attributes), 1).output();
}

Node& Builder::add_node(std::string_view op, std::vector<Edge*> inputs, Attributes attributes, size_t output_count) {
    const Operator* definition = find_operator(op);
    if (definition == nullptr) {
        fail(ErrorCode::kInternal, "there is no operator {}", op);
    }
    Node& node = graph_.add_node(*definition, std::move(inputs), output_count, before_);
    node.attributes = std::move(attributes);
    node.origin = origin_;
    const ElementType type = infer_type(node);
    for (Edge* output : node.outputs()) {
        output->facts.type = type;
    }
    refine_shapes(graph_, node);
    added_nodes_.push_back(&node);
    return node;
}

Edge* Builder::integers(const Integers& elements) {
    return constant(integer_vector(elements));
}

Edge* Builder::scalar(double number, const Edge* like) {
    return constant(scalar_tensor(like->facts.type, number));
}

Edge* Builder::cast(Edge* edge, ElementType type) {
    return edge->facts.type == type ? edge : add("Cast", {edge}, {{"to", static_cast<int64_t>(type)}});
}

Edge* Builder::transpose(Edge* edge, const Integers& permutation) {
    return add("Transpose", {edge}, {{"perm", permutation}});
}

Edge* Builder::reshape(Edge* edge, Edge* sizes) {
    return add("Reshape", {edge, sizes}, {{"allowzero", 1}});
}

}  // namespace sardonyx
