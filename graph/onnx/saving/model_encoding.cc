#include "graph/onnx/saving/model_encoding.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/onnx/format/parsed_file.h"
#include "graph/onnx/import/operator_support.h"
#include "graph/onnx/saving/unique_names.h"

namespace sardonyx {
namespace {

/// For a model of other domains alone. Its Identity takes every type that those give.
constexpr int64_t kOpsetForIdentity = 16;

/// A model runs with an output's declaration stale or incomplete, but the checker refuses that.
void correct_declaration(proto::ValueInfo& output, const Facts& facts) {
    if (!facts.container.is_tensor() || output.type().has_optional_type()) {
        return;
    }
    proto::TensorType& type = *output.mutable_type()->mutable_tensor_type();
    type.set_elem_type(static_cast<int>(facts.type));
    if (!facts.shape) {
        return;
    }
    auto& axes = *type.mutable_shape()->mutable_dim();
    if (axes.size() != std::ssize(*facts.shape)) {
        axes.Clear();
        while (axes.size() < std::ssize(*facts.shape)) {
            axes.Add();
        }
    }
    for (int axis = 0; axis < axes.size(); ++axis) {
        if (const Dim size = facts.dim(axis); size.is_constant() && axes[axis].has_dim_value()) {
            axes[axis].set_dim_value(size.value());
        }
    }
}

class Encoder {
public:
    Encoder(RestatedModel& restated, const SourceRecord& record) : restated_(restated), record_(record) {}

    EncodedModel encode() {
        EncodedModel model{.message = record_.header, .has_external_data = record_.has_external_data};
        name_outputs(restated_.main);
        claim_main_names();
        for (const auto& [name, tensor] : record_.defaults) {
            model.initializers.push_back({name, tensor});
        }
        for (const RestatedValue& value : restated_.values) {
            if (value.constant && value.is_needed) {
                model.initializers.push_back({name_of(&value), *value.constant});
            }
        }
        proto::Graph& graph = *model.message.mutable_graph() = encode_graph(restated_.main);
        for (int index = 0; index < graph.output_size(); ++index) {
            correct_declaration(*graph.mutable_output(index), final_edge(record_.main.outputs[index])->facts);
        }

        // In older files, every initializer had to be an input too.
        model.message.set_ir_version(std::max(model.message.ir_version(), kFirstIrWithDefaults));
        if (adds_identity_ && opset_version(model.message.opset_import(), "") == 0) {
            model.message.add_opset_import()->set_version(kOpsetForIdentity);
        }
        return model;
    }

private:
    /// An output's name goes to its value, or to an Identity if the value is not the graph's to name.
    void name_outputs(RestatedGraph& graph) {
        std::unordered_set<const RestatedValue*> free_to_name;
        for (const RestatedNode& node : graph.nodes) {
            free_to_name.insert(node.outputs.begin(), node.outputs.end());
        }
        std::unordered_map<std::string, RestatedValue*> named;
        for (RestatedValue* input : graph.inputs) {
            named.emplace(input->name, input);
        }
        for (RestatedValue* output : graph.outputs) {
            if (&graph == &restated_.main && output->constant) {
                free_to_name.insert(output);
            }
        }
        for (int index = 0; index < std::ssize(graph.outputs); ++index) {
            const std::string& name = graph.source->declaration.output(index).name();
            RestatedValue*& value = named[name];
            if (value == nullptr) {
                RestatedValue* result = graph.outputs[index];
                value = free_to_name.erase(result) > 0 ? result : add_identity(result, graph);
                value->name = name;
            }
            graph.outputs[index] = value;
        }
    }

    RestatedValue* add_identity(RestatedValue* input, RestatedGraph& graph) {
        RestatedValue* output = &restated_.values.emplace_back();
        graph.nodes.push_back({.inputs = {input}, .outputs = {output}});
        graph.nodes.back().message.set_op_type("Identity");
        adds_identity_ = true;
        return output;
    }

    /// These come first, so that a name which a function or a subgraph also uses stays where people look for it.
    void claim_main_names() {
        const auto claim = [&](const RestatedValue* value) { name_of(value); };
        std::ranges::for_each(restated_.main.inputs, claim);
        std::ranges::for_each(restated_.main.outputs, claim);
        for (const RestatedNode& node : restated_.main.nodes) {
            if (!node.inlined) {
                std::ranges::for_each(node.outputs, claim);
            }
        }
    }

    std::string name_of(const RestatedValue* value) {
        if (value == nullptr) {
            return "";
        }
        std::string& name = names_[value];
        if (name.empty()) {
            name = value_names_.claim(value->name.empty() ? "constant" : value->name);
        }
        return name;
    }

    proto::Graph encode_graph(RestatedGraph& graph) {
        proto::Graph message = graph.source->declaration;
        if (message.name().empty()) {
            message.set_name("graph");
        }
        message.mutable_input()->DeleteSubrange(static_cast<int>(graph.inputs.size()),
                                                message.input_size() - static_cast<int>(graph.inputs.size()));
        for (int index = 0; index < message.input_size(); ++index) {
            message.mutable_input(index)->set_name(name_of(graph.inputs[index]));
        }
        for (int index = 0; index < message.output_size(); ++index) {
            message.mutable_output(index)->set_name(name_of(graph.outputs[index]));
        }
        make_node_names_unique(graph.nodes);
        for (RestatedNode& node : graph.nodes) {
            *message.add_node() = encode_node(node);
        }
        return message;
    }

    static void make_node_names_unique(std::vector<RestatedNode>& nodes) {
        UniqueNames names;
        for (const bool inlined : {false, true}) {
            for (RestatedNode& node : nodes) {
                if (node.inlined == inlined && !node.message.name().empty()) {
                    node.message.set_name(names.claim(node.message.name()));
                }
            }
        }
    }

    proto::Node encode_node(RestatedNode& node) {
        proto::Node message = std::move(node.message);
        message.clear_input();
        message.clear_output();
        for (const RestatedValue* input : node.inputs) {
            message.add_input(name_of(input));
        }
        for (const RestatedValue* output : node.outputs) {
            message.add_output(name_of(output));
        }
        for (RestatedGraph& body : node.bodies) {
            name_outputs(body);
            proto::Attribute& attribute = *message.add_attribute();
            attribute.set_name(body.source->attribute);
            attribute.set_type(proto::Attribute::GRAPH);
            *attribute.mutable_g() = encode_graph(body);
        }
        return message;
    }

    RestatedModel& restated_;
    const SourceRecord& record_;
    UniqueNames value_names_;
    std::unordered_map<const RestatedValue*, std::string> names_;
    bool adds_identity_ = false;
};

}  // namespace

EncodedModel encode_model(RestatedModel restated, const SourceRecord& record) {
    return Encoder(restated, record).encode();
}

}  // namespace sardonyx
