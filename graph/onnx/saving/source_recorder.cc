#include "graph/onnx/saving/source_recorder.h"

#include <algorithm>

#include "core/fail.h"
#include "core/io/file_weights.h"
#include "graph/onnx/format/tensor_codec.h"
#include "graph/onnx/import/operator_support.h"
#include "graph/onnx/saving/attribute_encoding.h"

namespace sardonyx {
namespace {

void embed_external_data(proto::Tensor& tensor, ExternalData& external_data) {
    if (!tensor.external_data().empty()) {
        const std::string name = tensor.name();
        tensor = encode_tensor(decode_tensor(tensor, external_data));
        tensor.set_name(name);
    }
}

void embed_external_data(proto::SparseTensor& sparse, ExternalData& external_data) {
    if (sparse.has_values()) {
        embed_external_data(*sparse.mutable_values(), external_data);
    }
    if (sparse.has_indices()) {
        embed_external_data(*sparse.mutable_indices(), external_data);
    }
}

void embed_external_data(proto::Node& node, ExternalData& external_data);

void embed_external_data(proto::Graph& graph, ExternalData& external_data) {
    for (proto::Tensor& initializer : *graph.mutable_initializer()) {
        embed_external_data(initializer, external_data);
    }
    for (proto::SparseTensor& initializer : *graph.mutable_sparse_initializer()) {
        embed_external_data(initializer, external_data);
    }
    for (proto::Node& node : *graph.mutable_node()) {
        embed_external_data(node, external_data);
    }
}

void embed_external_data(proto::Attribute& attribute, ExternalData& external_data) {
    if (attribute.has_t()) {
        embed_external_data(*attribute.mutable_t(), external_data);
    } else if (attribute.has_sparse_tensor()) {
        embed_external_data(*attribute.mutable_sparse_tensor(), external_data);
    } else if (attribute.has_g()) {
        embed_external_data(*attribute.mutable_g(), external_data);
    }
}

void embed_external_data(proto::Node& node, ExternalData& external_data) {
    for (proto::Attribute& attribute : *node.mutable_attribute()) {
        embed_external_data(attribute, external_data);
    }
}

void embed_external_data(proto::Function& function, ExternalData& external_data) {
    for (proto::Attribute& attribute : *function.mutable_attribute_default()) {
        embed_external_data(attribute, external_data);
    }
    for (proto::Node& node : *function.mutable_node()) {
        embed_external_data(node, external_data);
    }
}

void embed_external_data(RecordedGraph& graph, ExternalData& external_data) {
    for (RecordedNode& node : graph.nodes) {
        embed_external_data(node.message, external_data);
        for (RecordedGraph& body : node.bodies) {
            embed_external_data(body, external_data);
        }
    }
}

/// `values` are the node's attributes as they were read.
proto::Node without_references(proto::Node message, const Attributes& values,
                               const std::vector<RecordedGraph>& bodies) {
    google::protobuf::RepeatedPtrField<proto::Attribute> written;
    written.Swap(message.mutable_attribute());
    for (proto::Attribute& attribute : written) {
        if (std::ranges::find(bodies, attribute.name(), &RecordedGraph::attribute) != bodies.end()) {
            continue;
        }
        if (attribute.has_g()) {
            fail(ErrorCode::kNotImplemented, "its subgraph '{}' cannot be saved", attribute.name());
        }
        if (attribute.ref_attr_name().empty()) {
            *message.add_attribute() = std::move(attribute);
        } else if (const auto value = values.entries().find(attribute.name()); value != values.entries().end()) {
            *message.add_attribute() = encode_attribute(attribute.name(), value->second);
        }
    }
    return message;
}

}  // namespace

void SourceRecorder::begin_model(const proto::Model& file) {
    proto::Model& header = record_.header;
    header.set_ir_version(file.ir_version());
    header.set_producer_name(file.producer_name());
    header.set_producer_version(file.producer_version());
    header.set_domain(file.domain());
    header.set_model_version(file.model_version());
    header.set_doc_string(file.doc_string());
    *header.mutable_opset_import() = file.opset_import();
    *header.mutable_metadata_props() = file.metadata_props();
    open_graphs_.emplace_back();
}

void SourceRecorder::end_model(const proto::Model& file, const Model& model, ExternalData& external_data) {
    record_.main = close_graph(file.graph(), model.graph);
    embed_external_data(record_.main, external_data);
    for (const ModelInput& input : model.inputs) {
        if (input.default_value) {
            record_.defaults.emplace(input.info.name, *input.default_value);
        }
    }
    if (needs_functions_) {
        *record_.header.mutable_functions() = file.functions();
        for (proto::Function& function : *record_.header.mutable_functions()) {
            embed_external_data(function, external_data);
        }
    }
    record_.has_external_data = external_data.is_used();
}

void SourceRecorder::add_node(const proto::Node& message, const SourceNode& node, const Outputs& outputs) {
    if (whole_calls_ > 0 || (node.op == "Constant" && node.domain == kDefaultDomain)) {
        return;
    }
    OpenGraph& open = open_graphs_.back();
    RecordedNode recorded{.message = without_references(message, node.attributes, open.bodies),
                          .inputs = {node.inputs.begin(), node.inputs.end()},
                          .bodies = std::exchange(open.bodies, {}),
                          .inlined = inlined_calls_ > 0};
    for (const Edge* input : recorded.inputs) {
        add_reader(input);
    }
    for (size_t index = 0; index < node.wanted_outputs.size(); ++index) {
        const Edge* output = node.wants(index) && index < outputs.size() ? outputs[index] : nullptr;
        recorded.outputs.push_back(output);
        if (output != nullptr && output->producer() != nullptr) {
            results_.try_emplace(output, node.wanted_outputs.size() == 1 ? Result{recorded.inputs} : Result());
        }
    }
    open.nodes.push_back(std::move(recorded));
}

void SourceRecorder::begin_subgraph() {
    if (whole_calls_ == 0) {
        open_graphs_.emplace_back();
    }
}

void SourceRecorder::end_subgraph(std::string_view attribute, const proto::Graph& body, const Subgraph& subgraph) {
    if (whole_calls_ > 0) {
        return;
    }
    RecordedGraph recorded = close_graph(body, *subgraph.graph);
    recorded.attribute = attribute;
    recorded.captures = subgraph.captures;
    recorded.graph = subgraph.graph;
    for (const Edge* capture : subgraph.captures) {
        add_reader(capture);
    }
    open_graphs_.back().bodies.push_back(std::move(recorded));
}

RecordedGraph SourceRecorder::close_graph(const proto::Graph& message, const Graph& graph) {
    RecordedGraph recorded{
        .inputs = graph.inputs(), .outputs = graph.outputs(), .nodes = std::move(open_graphs_.back().nodes)};
    open_graphs_.pop_back();
    for (const Edge* output : graph.outputs()) {
        add_reader(output);
    }

    proto::Graph& declaration = recorded.declaration;
    declaration.set_name(message.name());
    declaration.set_doc_string(message.doc_string());
    *declaration.mutable_metadata_props() = message.metadata_props();
    *declaration.mutable_output() = message.output();
    for (const proto::ValueInfo& input : message.input()) {
        // Old files list their constants too.
        const auto next = static_cast<size_t>(declaration.input_size());
        if (next < graph.inputs().size() && graph.inputs()[next]->name == input.name()) {
            *declaration.add_input() = input;
        }
    }
    return recorded;
}

void SourceRecorder::add_reader(const Edge* edge) {
    if (edge != nullptr && edge->is_constant()) {
        record_.constants.emplace(edge, edge->constant());
    } else if (const auto result = results_.find(edge); result != results_.end()) {
        ++result->second.readers;
    }
}

void SourceRecorder::begin_call(const proto::Function& function) {
    ++(whole_calls_ == 0 && adopt_opsets(function) ? inlined_calls_ : whole_calls_);
}

void SourceRecorder::end_call(const proto::Node& message, const SourceNode& call, const Outputs& outputs) {
    if (whole_calls_ == 0) {
        --inlined_calls_;
        return;
    }
    --whole_calls_;
    needs_functions_ = true;
    add_node(message, call, outputs);
}

/// Adds the function's domains to the model's, unless the two disagree about a version.
bool SourceRecorder::adopt_opsets(const proto::Function& function) {
    const auto version_in_model = [&](const proto::OperatorSet& opset) {
        return opset_version(record_.header.opset_import(), opset.domain());
    };
    const auto disagrees = [&](const proto::OperatorSet& opset) {
        return version_in_model(opset) != 0 && version_in_model(opset) != opset.version();
    };
    if (std::ranges::any_of(function.opset_import(), disagrees)) {
        return false;
    }
    for (const proto::OperatorSet& opset : function.opset_import()) {
        if (version_in_model(opset) == 0) {
            *record_.header.add_opset_import() = opset;
        }
    }
    return true;
}

void SourceRecorder::add_folded(const Node& node, const std::vector<Tensor>& results) {
    // The record holds on to the weights in the file, which would otherwise stay in memory beside their successors.
    for (const Edge* input : node.inputs()) {
        if (input != nullptr) {
            release_to_file(input->constant());
        }
    }
    for (size_t index = 0; index < results.size(); ++index) {
        const auto folded = results_.find(node.outputs()[index]);
        if (folded == results_.end()) {
            continue;
        }
        record_.constants.emplace(folded->first, results[index]);
        for (const Edge* source : std::exchange(folded->second.sources, {})) {
            if (const auto earlier = results_.find(source);
                earlier != results_.end() && --earlier->second.readers == 0) {
                record_.constants.erase(source);
            }
        }
    }
}

}  // namespace sardonyx
