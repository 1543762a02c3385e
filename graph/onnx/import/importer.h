#pragma once

#include <vector>

#include "graph/onnx/format/external_data.h"
#include "graph/onnx/import/node_order.h"
#include "graph/onnx/import/scope.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {

class SourceRecorder;

/// Adds a file's nodes to a graph: in running order, lowered, with functions inlined and captures made explicit.
class Importer {
public:
    /// `recorder` is null unless the model will be saved.
    Importer(const LocalFunctions& functions, const CustomOperators& custom, ExternalData& external_data,
             SourceRecorder* recorder)
        : functions_(functions), custom_(custom), external_data_(external_data), recorder_(recorder) {}

    void import_nodes(const ProtoNodes& nodes, Scope& scope);

private:
    void import_node(const proto::Node& node, Scope& scope);
    Outputs inline_call(const proto::Function& function, const SourceNode& call, GraphAttributes graphs, Scope& caller);
    void count_inlined_nodes(int count);
    void count_inlined_bytes(const proto::Node& node, const Attributes& attributes);
    std::vector<Facts> settle_ranks(const SourceNode& node, const GraphAttribute& body,
                                    const std::vector<Facts>& inputs, Scope& outer);
    Subgraph import_subgraph(std::string_view attribute, const GraphAttribute& given, const std::vector<Facts>& inputs,
                             Scope& outer);
    Attributes import_attributes(const proto::Node& node, const Scope& scope);
    Attribute import_attribute(const proto::Attribute& attribute);

    const LocalFunctions& functions_;
    const CustomOperators& custom_;
    ExternalData& external_data_;
    SourceRecorder* recorder_;
    std::vector<const proto::Function*> call_stack_;
    int subgraph_depth_ = 0;
    int64_t inlined_nodes_ = 0;
    size_t inlined_bytes_ = 0;
    bool is_trial_ = false;  // What it reads is thrown away.
};

}  // namespace sardonyx
