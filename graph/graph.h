#pragma once

#include <deque>
#include <list>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/memory/bump_resource.h"
#include "core/tensor/layout.h"
#include "graph/facts.h"
#include "graph/operator.h"
#include "graph/parameters.h"

namespace sardonyx {

class ExpressionTable;
class Node;

struct Use {
    Node* node;
    size_t input;
};

/// A value in the graph: an input, a constant or the output of a node.
class Edge {
public:
    std::string name;  ///< For people only. It may be empty or repeated.
    Facts facts;
    Layout layout;  ///< The order in which its producer should write it, if that has the choice.

    /// Below the graph's `edge_count`, for tables on the side.
    [[nodiscard]] size_t id() const { return id_; }
    [[nodiscard]] Node* producer() const { return producer_; }
    [[nodiscard]] std::span<const Use> uses() const { return uses_; }
    [[nodiscard]] bool is_graph_output() const { return is_graph_output_; }
    [[nodiscard]] bool is_constant() const { return facts.constant.has_value(); }
    [[nodiscard]] bool is_dead() const { return uses_.empty() && !is_graph_output_; }

    /// The edge that a rewrite made this one's readers read instead, or null.
    [[nodiscard]] Edge* successor() const { return successor_; }

    /// The elements of an edge that is known to be constant.
    [[nodiscard]] const Tensor& constant() const;

private:
    friend class Graph;

    size_t id_ = 0;
    Node* producer_ = nullptr;
    Edge* successor_ = nullptr;
    std::vector<Use> uses_;
    bool is_graph_output_ = false;
};

class Node {
public:
    Parameters parameters;
    std::string origin;  ///< The node of the file that this one comes from, as errors name it.

    /// Its position among the session's providers, once one has taken it. No pattern matches it from then on.
    std::optional<size_t> provider;

    [[nodiscard]] const Operator& op() const { return *op_; }
    [[nodiscard]] bool is(std::string_view name) const { return op_->name == name; }

    /// Whether it computes what its operator's name says and no more: it has no epilogue and no quantised weights.
    [[nodiscard]] bool is_standard() const { return op_->variant == nullptr || op_->variant(*this).empty(); }

    /// The operator as people are shown it, such as `Softmax` or `MatMul[int8]+Bias+Gelu`.
    [[nodiscard]] std::string label() const {
        return std::string(op_->name) + (op_->variant != nullptr ? op_->variant(*this) : "");
    }

    /// An omitted input is null.
    [[nodiscard]] const std::vector<Edge*>& inputs() const { return inputs_; }
    [[nodiscard]] Edge* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
    [[nodiscard]] const std::vector<Edge*>& outputs() const { return outputs_; }
    [[nodiscard]] Edge* output() const { return outputs_.front(); }

    [[nodiscard]] std::vector<Graph*> subgraphs() const;

    /// An erased node keeps its address, so that a work list may still hold it.
    [[nodiscard]] bool is_erased() const { return erased_; }

private:
    friend class Graph;

    const Operator* op_ = nullptr;
    std::vector<Edge*> inputs_;
    std::vector<size_t> use_positions_;  // Where each input lists this node, so that unlinking takes constant time.
    std::vector<Edge*> outputs_;
    std::pmr::list<Node>::iterator position_;
    bool erased_ = false;
};

/// Owns nodes and edges, and keeps the links between them whole. The nodes are always in an order that can run.
class Graph {
public:
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    Graph(Graph&&) = default;
    Graph& operator=(Graph&&) = default;
    ~Graph() = default;

    [[nodiscard]] const std::pmr::list<Node>& nodes() const { return parts_->nodes; }
    [[nodiscard]] const std::vector<Edge*>& inputs() const { return inputs_; }
    [[nodiscard]] const std::vector<Edge*>& outputs() const { return outputs_; }
    [[nodiscard]] size_t edge_count() const { return parts_->edges.size(); }

    /// Those of the present nodes and the erased ones, each once.
    [[nodiscard]] std::span<const Operator* const> operators() const { return operators_; }

    /// The present nodes, for a loop that changes the graph.
    [[nodiscard]] std::vector<Node*> snapshot();

    /// Each size that `facts` leaves unknown gets a symbol of its own.
    Edge* add_input(const std::string& name, const Facts& facts);
    Edge* add_constant(const Tensor& tensor);
    void add_output(Edge* edge);

    /// Inserts a node in front of `before`, or at the end. Its outputs have no facts; a `Builder` infers them.
    Node& add_node(const Operator& op, std::vector<Edge*> inputs, size_t output_count, Node* before);

    /// Makes every reader of `old`, the graph's outputs included, read `replacement`, which must come before them.
    void replace_uses(Edge* old, Edge* replacement);

    /// Erases a node whose outputs are all dead, and then the nodes and constants that only it needed.
    bool erase_if_dead(Node& node);

    /// Drops the elements of the constants that nothing reads.
    void release_unread_constants();

    /// A size that equals no other. It, and all that is computed from it, lives as long as the graph.
    Dim new_symbol();

private:
    /// Every pass walks them all, so each kind lies densely and in order.
    struct Parts {
        BumpResource edge_memory;
        BumpResource node_memory;
        std::pmr::deque<Edge> edges{&edge_memory};
        std::pmr::list<Node> nodes{&node_memory};
        std::pmr::list<Node> erased_nodes{&node_memory};
    };

    Edge* add_edge();
    static void link(Node& node, size_t input, Edge* edge);
    static void unlink(Node& node, size_t input);

    std::unique_ptr<Parts> parts_ = std::make_unique<Parts>();
    std::vector<const Operator*> operators_;
    std::vector<Edge*> inputs_;
    std::vector<Edge*> outputs_;
    std::shared_ptr<ExpressionTable> sizes_;
};

}  // namespace sardonyx
