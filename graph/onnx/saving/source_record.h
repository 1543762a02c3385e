#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.h"
#include "onnx/format.pb.h"

// Lowering forgets how a file spelled its nodes. A load that will save the model notes that on the side.

namespace sardonyx {

struct RecordedGraph;

/// A node of the file, and the edges that stood for its inputs and outputs before any rewrite.
struct RecordedNode {
    proto::Node message;  ///< It refers to no function's attribute and no other file, and its subgraphs are left out.
    std::vector<const Edge*> inputs;
    std::vector<const Edge*> outputs;  ///< Null for one that is omitted or not computed.
    std::vector<RecordedGraph> bodies;
    bool inlined = false;  ///< Whether it comes from a function.
};

struct RecordedGraph {
    proto::Graph declaration;   ///< Its name, description, inputs and outputs.
    std::vector<Edge*> inputs;  ///< The declared ones, and then one for each capture.
    std::vector<Edge*> outputs;
    std::vector<RecordedNode> nodes;

    // Only for a subgraph.
    std::string attribute;
    std::vector<Edge*> captures;
    std::shared_ptr<Graph> graph;  ///< Keeps the edges alive if a rewrite erases the subgraph's node.
};

struct SourceRecord {
    proto::Model header;  ///< All but the graph. It has functions only if some call is recorded as a node.
    RecordedGraph main;
    NamedTensors defaults;

    /// The elements of constant edges, which a graph drops once its own nodes no longer read them.
    std::unordered_map<const Edge*, Tensor> constants;

    bool has_external_data = false;
};

/// The edge that holds the same value once all rewrites are done.
inline const Edge* final_edge(const Edge* edge) {
    while (edge->successor() != nullptr) {
        edge = edge->successor();
    }
    return edge;
}

}  // namespace sardonyx
