#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/onnx/format/external_data.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/saving/source_record.h"

namespace sardonyx {

/// Fills a `SourceRecord` while a model is read and simplified.
class SourceRecorder {
public:
    void begin_model(const proto::Model& file);
    void end_model(const proto::Model& file, const Model& model, ExternalData& external_data);

    /// Comes after the node's subgraphs, or the nodes of the function that it calls.
    void add_node(const proto::Node& message, const SourceNode& node, const Outputs& outputs);

    void begin_subgraph();
    void end_subgraph(std::string_view attribute, const proto::Graph& body, const Subgraph& subgraph);

    /// A function's nodes are recorded in place of the call, unless they are written in other opsets than the model's.
    void begin_call(const proto::Function& function);
    void end_call(const proto::Node& message, const SourceNode& call, const Outputs& outputs);

    /// Takes note of the constants that are about to replace a node.
    void add_folded(const Node& node, const std::vector<Tensor>& results);

    [[nodiscard]] const SourceRecord& record() const { return record_; }

private:
    struct OpenGraph {
        std::vector<RecordedNode> nodes;
        std::vector<RecordedGraph> bodies;  ///< Of the node that is being read.
    };

    /// What it takes to hold a folded constant only while a node of the file may still need it.
    struct Result {
        std::vector<const Edge*> sources;  ///< The inputs of its node, if that has no other output.
        size_t readers = 0;
    };

    RecordedGraph close_graph(const proto::Graph& message, const Graph& graph);
    void add_reader(const Edge* edge);
    bool adopt_opsets(const proto::Function& function);

    SourceRecord record_;
    std::vector<OpenGraph> open_graphs_;
    std::unordered_map<const Edge*, Result> results_;
    int inlined_calls_ = 0;  // How many are open.
    int whole_calls_ = 0;    // Nothing is recorded while one of these is open.
    bool needs_functions_ = false;
};

}  // namespace sardonyx
