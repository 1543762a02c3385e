#include "graph/graph.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/expression.h"

namespace sardonyx {

const Tensor& Edge::constant() const {
    if (!facts.constant) {
        fail(ErrorCode::kInternal, "'{}' is not a constant", name);
    }
    return *facts.constant;
}

std::vector<Graph*> Node::subgraphs() const {
    std::vector<Graph*> graphs;
    for (const NamedSubgraph& subgraph : parameters.subgraphs()) {
        graphs.push_back(subgraph.graph);
    }
    return graphs;
}

std::vector<Node*> Graph::snapshot() {
    std::vector<Node*> present;
    present.reserve(parts_->nodes.size());
    for (Node& node : parts_->nodes) {
        present.push_back(&node);
    }
    return present;
}

Edge* Graph::add_edge() {
    Edge& edge = parts_->edges.emplace_back();
    edge.id_ = parts_->edges.size() - 1;
    return &edge;
}

Edge* Graph::add_input(const std::string& name, const Facts& facts) {
    Edge* edge = add_edge();
    edge->name = name;
    edge->facts = facts;
    for (size_t axis = 0; axis < facts.rank().value_or(0); ++axis) {
        Dim& size = (*edge->facts.shape)[axis];
        size = size.is_unknown() ? new_symbol() : size;
    }
    inputs_.push_back(edge);
    return edge;
}

Edge* Graph::add_constant(const Tensor& tensor) {
    Edge* edge = add_edge();
    edge->facts = Facts::of(tensor);
    return edge;
}

void Graph::add_output(Edge* edge) {
    edge->is_graph_output_ = true;
    outputs_.push_back(edge);
}

Node& Graph::add_node(const Operator& op, std::vector<Edge*> inputs, size_t output_count, Node* before) {
    while (!inputs.empty() && inputs.back() == nullptr) {
        inputs.pop_back();
    }
    if (std::ranges::find(operators_, &op) == operators_.end()) {
        operators_.push_back(&op);
    }
    const auto position = parts_->nodes.emplace(before != nullptr ? before->position_ : parts_->nodes.end());
    Node& node = *position;
    node.position_ = position;
    node.op_ = &op;
    node.inputs_.resize(inputs.size());
    node.use_positions_.resize(inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (inputs[index] != nullptr) {
            link(node, index, inputs[index]);
        }
    }
    for (size_t index = 0; index < output_count; ++index) {
        node.outputs_.push_back(add_edge());
        node.outputs_.back()->producer_ = &node;
    }
    return node;
}

void Graph::link(Node& node, size_t input, Edge* edge) {
    node.inputs_[input] = edge;
    node.use_positions_[input] = edge->uses_.size();
    edge->uses_.push_back({&node, input});
}

void Graph::unlink(Node& node, size_t input) {
    std::vector<Use>& uses = node.inputs_[input]->uses_;
    const size_t position = node.use_positions_[input];
    const Use moved = uses.back();
    uses[position] = moved;
    moved.node->use_positions_[moved.input] = position;
    uses.pop_back();
    node.inputs_[input] = nullptr;
}

void Graph::replace_uses(Edge* old, Edge* replacement) {
    old->successor_ = replacement != old ? replacement : nullptr;
    if (old == replacement) {
        return;
    }
    for (const Use& use : old->uses_) {
        link(*use.node, use.input, replacement);
    }
    old->uses_.clear();
    if (old->is_graph_output_) {
        std::ranges::replace(outputs_, old, replacement);
        old->is_graph_output_ = false;
        replacement->is_graph_output_ = true;
    }
    if (replacement->name.empty()) {
        replacement->name = old->name;
    }
}

bool Graph::erase_if_dead(Node& node) {
    std::vector<Node*> candidates{&node};
    while (!candidates.empty()) {
        Node& candidate = *candidates.back();
        candidates.pop_back();
        if (candidate.erased_ || !std::ranges::all_of(candidate.outputs_, &Edge::is_dead)) {
            continue;
        }
        for (size_t index = 0; index < candidate.inputs_.size(); ++index) {
            Edge* input = candidate.inputs_[index];
            if (input == nullptr) {
                continue;
            }
            unlink(candidate, index);
            if (input->producer_ != nullptr) {
                candidates.push_back(input->producer_);
            } else if (input->is_dead()) {
                input->facts.constant.reset();
            }
        }
        candidate.erased_ = true;
        candidate.parameters = {};  // They may hold subgraphs, with their weights.
        parts_->erased_nodes.splice(parts_->erased_nodes.end(), parts_->nodes, candidate.position_);
    }
    return node.erased_;
}

void Graph::release_unread_constants() {
    for (Edge& edge : parts_->edges) {
        if (edge.is_dead()) {
            edge.facts.constant.reset();
        }
    }
}

Dim Graph::new_symbol() {
    sizes_ = sizes_ != nullptr ? sizes_ : std::make_shared<ExpressionTable>();
    return sizes_->new_symbol();
}

}  // namespace sardonyx
