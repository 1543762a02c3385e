#include "graph/builder.h"

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/conversions.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/assembling.h"
#include "graph/ops/tensor/reshaping.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

/// For the code that still writes or reads the commonest parameters as attributes.
void keep_in_step(Node& node) {
    Attributes& attributes = node.attributes;
    if (const auto* along = node.parameters.find<AlongAxis>()) {
        attributes.set("axis", attributes.integer("axis", along->axis));
        node.parameters = AlongAxis(attributes.integer("axis"));
    } else if (const auto* transpose = node.parameters.find<TransposeParameters>()) {
        if (attributes.has("perm")) {
            node.parameters = TransposeParameters{attributes.integers("perm")};
        } else if (transpose->permutation) {
            attributes.set("perm", *transpose->permutation);
        }
    } else if (const auto* triangle = node.parameters.find<TriluParameters>()) {
        attributes.set("upper", triangle->upper ? 1 : 0);
    } else if (attributes.entries().empty()) {
        return;
    } else if (node.is("Shape")) {
        node.parameters = ShapeParameters{attributes.integer("start", 0), attributes.integer("end", kMaxRank)};
    } else if (node.is("Reshape")) {
        node.parameters = ReshapeParameters{attributes.flag("allowzero")};
    } else if (node.parameters.find<ReduceParameters>() != nullptr) {
        node.parameters = ReduceParameters{attributes.flag("keepdims", true), attributes.flag("noop_with_empty_axes")};
    } else if (node.parameters.find<NormalizationParameters>() != nullptr) {
        node.parameters = NormalizationParameters{attributes.integer("axis", -1), attributes.real("epsilon")};
    } else if (!node.parameters.empty() && node.parameters == node.op().defaults) {
        fail(ErrorCode::kInternal, "{} takes parameters, not attributes", node.op().name);
    }
}

}  // namespace

Edge* Builder::add(std::string_view op, std::vector<Edge*> inputs, Attributes attributes) {
    return add_node(op, std::move(inputs), std::move(attributes), 1).output();
}

const Operator& Builder::definition_of(std::string_view op) {
    const Operator* definition = find_operator(op);
    if (definition == nullptr) {
        fail(ErrorCode::kInternal, "there is no operator {}", op);
    }
    return *definition;
}

Node& Builder::add_node(std::string_view op, std::vector<Edge*> inputs, Attributes attributes, size_t output_count) {
    return add_node(definition_of(op), std::move(inputs), std::move(attributes), output_count);
}

Node& Builder::add_node(const Operator& op, std::vector<Edge*> inputs, Attributes attributes, size_t output_count) {
    return insert(op, std::move(inputs), std::move(attributes), {}, output_count);
}

Node& Builder::add_like(const Node& node, std::vector<Edge*> inputs) {
    return insert(node.op(), std::move(inputs), node.attributes, node.parameters, node.outputs().size());
}

Node& Builder::insert(const Operator& op, std::vector<Edge*> inputs, Attributes attributes, Parameters parameters,
                      size_t output_count) {
    Node& node = graph_.add_node(op, std::move(inputs), output_count, before_);
    node.attributes = std::move(attributes);
    node.parameters = parameters.empty() ? op.defaults : std::move(parameters);
    keep_in_step(node);
    // Until attention_fusion.cc reads `matmul_parameters`, and attention_description.cc gives `IsInfParameters`.
    if (node.is("MatMul") && !op.custom && matmul_parameters(node).transposes_weights) {
        node.attributes.set("transpose_right", 1);
    }
    if (node.is("IsInf") && !op.custom && node.parameters.empty()) {
        node.parameters = IsInfParameters{node.attributes.flag("detect_negative", true),
                                          node.attributes.flag("detect_positive", true)};
    }
    node.origin = origin_;
    const std::vector<Facts> types = infer_types(node);
    for (size_t index = 0; index < output_count; ++index) {
        node.outputs()[index]->facts = types[index];
    }
    refine_shapes(graph_, node);
    added_nodes_.push_back(&node);
    return node;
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
