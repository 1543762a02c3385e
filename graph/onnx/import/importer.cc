#include "graph/onnx/import/importer.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/onnx/format/reading_limits.h"
#include "graph/onnx/format/tensor_codec.h"
#include "graph/onnx/format/value_types.h"
#include "graph/onnx/import/node_checks.h"
#include "graph/onnx/import/node_count.h"
#include "graph/onnx/lowering/carried_ranks.h"
#include "graph/onnx/saving/source_recorder.h"

namespace sardonyx {
namespace {

/// The memory that a copy takes, roughly. Tensors are shared.
size_t copied_size(const Attribute& attribute) {
    size_t size = sizeof(Attribute);
    if (const auto* text = std::get_if<std::string>(&attribute)) {
        size += text->size();
    } else if (const auto* integers = std::get_if<Integers>(&attribute)) {
        size += integers->size() * sizeof(int64_t);
    } else if (const auto* reals = std::get_if<std::vector<float>>(&attribute)) {
        size += reals->size() * sizeof(float);
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute)) {
        for (const std::string& element : *texts) {
            size += sizeof(std::string) + element.size();
        }
    }
    return size;
}

GraphAttributes graph_attributes(const proto::Node& node, const Scope& scope) {
    GraphAttributes graphs;
    for (const proto::Attribute& attribute : node.attribute()) {
        if (attribute.has_g()) {
            graphs[attribute.name()] = {&attribute.g(), &scope};
        } else if (const auto passed = scope.call_graphs().find(attribute.ref_attr_name());
                   passed != scope.call_graphs().end()) {
            graphs[attribute.name()] = passed->second;
        }
    }
    return graphs;
}

Integers declared_shape(const proto::ValueInfo& value) {
    Integers sizes;
    for (const auto& dim : value.type().tensor_type().shape().dim()) {
        sizes.push_back(std::max<int64_t>(dim.dim_value(), 0));
    }
    return sizes;
}

}  // namespace

void Importer::import_nodes(const ProtoNodes& nodes, Scope& scope) {
    for (const proto::Node* node : in_running_order(nodes)) {
        try {
            import_node(*node, scope);
        } catch (...) {
            rethrow_with_context(describe(*node));
        }
    }
}

void Importer::import_node(const proto::Node& node, Scope& scope) {
    SourceNode source{.op = node.op_type(),
                      .domain = canonical_domain(node.domain()),
                      .opset = opset_version(scope.opsets(), node.domain()),
                      .attributes = import_attributes(node, scope)};
    if (!call_stack_.empty()) {
        count_inlined_bytes(node, source.attributes);
    }
    const GraphAttributes graphs = graph_attributes(node, scope);
    for (const auto& [name, graph] : graphs) {
        source.subgraph_names.emplace_back(name);
    }
    source.import_subgraph = [&](std::string_view name, const std::vector<Facts>& inputs) {
        const auto body = graphs.find(name);
        require(body != graphs.end(), "attribute '{}' must be a graph", name);
        return import_subgraph(name, body->second, settle_ranks(source, body->second, inputs, scope), scope);
    };
    for (const std::string& name : node.input()) {
        source.inputs.push_back(scope.find(name));
    }
    for (const std::string& name : node.output()) {
        source.wanted_outputs.push_back(!name.empty());
    }
    require(node.output_size() > 0, "it has no output");

    std::vector<Edge*> outputs;
    const bool is_custom = custom_.has(source.domain, source.op, source.opset);
    const proto::Function* function = is_custom ? nullptr : functions_.called_by(node);
    if (function != nullptr) {
        require_fits_function(node, *function);
        outputs = inline_call(*function, source, graphs, scope);
    } else if (Builder builder(scope.graph(), describe(node)); is_custom) {
        outputs = custom_.add_node(source, builder);
    } else {
        require_fits_schema(node, source);
        outputs = lower(source, builder);
    }
    if (recorder_ != nullptr && function != nullptr) {
        recorder_->end_call(node, source, outputs);
    } else if (recorder_ != nullptr) {
        recorder_->add_node(node, source, outputs);
    }

    outputs.resize(source.wanted_outputs.size());
    for (int index = 0; index < node.output_size(); ++index) {
        if (outputs[index] == nullptr) {
            scope.withhold(node.output(index), fmt::format("output {} of {}", index, node.op_type()));
        } else if (source.wants(index)) {
            scope.define(node.output(index), outputs[index]);
        }
    }
}

std::vector<Facts> Importer::settle_ranks(const SourceNode& node, const GraphAttribute& body,
                                          const std::vector<Facts>& inputs, Scope& outer) {
    // A trial holds no trials of its own, or the time to read nested loops would double with each level.
    if (is_trial_) {
        return with_lasting_ranks(node, inputs, nullptr);
    }
    Importer trial = *this;
    trial.recorder_ = nullptr;
    trial.is_trial_ = true;
    std::vector<Facts> settled = with_lasting_ranks(node, inputs, [&](const std::vector<Facts>& assumed) {
        return trial.import_subgraph("body", body, assumed, outer);
    });
    inlined_nodes_ = trial.inlined_nodes_;
    inlined_bytes_ = trial.inlined_bytes_;
    return settled;
}

Subgraph Importer::import_subgraph(std::string_view attribute, const GraphAttribute& given,
                                   const std::vector<Facts>& inputs, Scope& outer) {
    const proto::Graph& body = *given.body;
    if (given.author != &outer) {
        count_inlined_nodes(body.node_size());
    }
    require(subgraph_depth_ < kMaxSubgraphDepth, "subgraphs are nested deeper than the limit of {}", kMaxSubgraphDepth);
    Subgraph subgraph{std::make_shared<Graph>()};
    Graph& graph = *subgraph.graph;
    Scope scope(graph, outer, *given.author);
    std::map<std::string, Tensor> initializers = decode_initializers(body, external_data_);
    for (int index = 0; index < body.input_size(); ++index) {
        // Old files list their initializers after the inputs.
        const std::string& name = body.input(index).name();
        if (index < std::ssize(inputs)) {
            Facts facts = inputs[index];
            facts.container.is_optional |= body.input(index).type().has_optional_type();
            scope.define(name, graph.add_input(name, facts.container.is_tensor()
                                                         ? facts
                                                         : Facts{.type = facts.type, .container = facts.container}));
            initializers.erase(name);
        } else {
            require(initializers.contains(name), "the subgraph's input '{}' is given no value", name);
        }
    }
    require(graph.inputs().size() == inputs.size(), "the subgraph needs {} inputs, not {}", inputs.size(),
            body.input_size());
    for (const auto& [name, tensor] : initializers) {
        scope.define(name, graph.add_constant(tensor));
    }
    if (recorder_ != nullptr) {
        recorder_->begin_subgraph();
    }
    ++subgraph_depth_;
    import_nodes(body.node(), scope);
    --subgraph_depth_;

    require(body.output_size() > 0, "the subgraph has no output");
    for (const proto::ValueInfo& output : body.output()) {
        Edge* edge = scope.find(output.name());
        require(edge != nullptr, "an output of the subgraph has no value");
        graph.add_output(edge);
        subgraph.declared_output_shapes.push_back(declared_shape(output));
    }
    subgraph.captures = scope.captures();
    if (recorder_ != nullptr) {
        recorder_->end_subgraph(attribute, body, subgraph);
    }
    return subgraph;
}

void Importer::count_inlined_nodes(int count) {
    inlined_nodes_ += count + 1;
    require_node_limit(inlined_nodes_);
}

void Importer::count_inlined_bytes(const proto::Node& node, const Attributes& attributes) {
    inlined_bytes_ += node.name().size();
    for (const auto* names : {&node.input(), &node.output()}) {
        for (const std::string& name : *names) {
            inlined_bytes_ += sizeof(Edge*) + name.size();
        }
    }
    for (const auto& [name, attribute] : attributes.entries()) {
        inlined_bytes_ += name.size() + copied_size(attribute);
    }
    require(inlined_bytes_ <= kMaxInlinedBytes,
            "the names and attributes of inlined nodes exceed the limit of {} bytes", kMaxInlinedBytes);
}

Outputs Importer::inline_call(const proto::Function& function, const SourceNode& call, GraphAttributes graphs,
                              Scope& caller) {
    const std::vector<Edge*>& arguments = call.inputs;
    Attributes attributes = call.attributes;
    require(std::ranges::find(call_stack_, &function) == call_stack_.end(), "function '{}' is recursive",
            function.name());
    require(call_stack_.size() < kMaxCallDepth, "calls of functions are nested deeper than the limit of {}",
            kMaxCallDepth);
    count_inlined_nodes(function.node_size());
    require(std::ssize(arguments) <= function.input_size(), "function '{}' takes {} inputs, not {}", function.name(),
            function.input_size(), arguments.size());
    const Scope definition(caller.graph(), function.opset_import());
    for (const proto::Attribute& fallback : function.attribute_default()) {
        if (fallback.has_g()) {
            graphs.try_emplace(fallback.name(), GraphAttribute{&fallback.g(), &definition});
        } else if (!attributes.has(fallback.name())) {
            attributes.set(fallback.name(), import_attribute(fallback));
        }
    }

    Scope scope(caller.graph(), function.opset_import(), std::move(attributes));
    scope.receive_graphs(std::move(graphs), caller);
    for (int index = 0; index < function.input_size(); ++index) {
        scope.define(function.input(index), index < std::ssize(arguments) ? arguments[index] : nullptr);
    }
    if (recorder_ != nullptr) {
        recorder_->begin_call(function);
    }
    call_stack_.push_back(&function);
    import_nodes(function.node(), scope);
    call_stack_.pop_back();

    std::vector<Edge*> results;
    for (const std::string& name : function.output()) {
        results.push_back(scope.find(name));
    }
    return results;
}

Attributes Importer::import_attributes(const proto::Node& node, const Scope& scope) {
    Attributes attributes;
    const Attributes::Map& passed = scope.call_attributes().entries();
    for (const proto::Attribute& attribute : node.attribute()) {
        if (attribute.has_g()) {
            continue;  // A lowering asks for it, once it knows the types of its inputs.
        }
        require(attribute.ref_attr_name().empty() || !call_stack_.empty(),
                "attribute '{}' refers to '{}', but the node is in no function", attribute.name(),
                attribute.ref_attr_name());
        if (attribute.ref_attr_name().empty()) {
            attributes.set(attribute.name(), import_attribute(attribute));
        } else if (const auto value = passed.find(attribute.ref_attr_name()); value != passed.end()) {
            attributes.set(attribute.name(), value->second);
        }
    }
    return attributes;
}

Attribute Importer::import_attribute(const proto::Attribute& attribute) {
    switch (attribute.type()) {
        case proto::Attribute::FLOAT:
            return attribute.f();
        case proto::Attribute::INT:
            return attribute.i();
        case proto::Attribute::STRING:
            return attribute.s();
        case proto::Attribute::TENSOR:
            return decode_tensor(attribute.t(), external_data_);
        case proto::Attribute::FLOATS:
            return std::vector<float>(attribute.floats().begin(), attribute.floats().end());
        case proto::Attribute::INTS:
            return Integers(attribute.ints().begin(), attribute.ints().end());
        case proto::Attribute::STRINGS:
            return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
        case proto::Attribute::SPARSE_TENSOR:
            return decode_sparse_tensor(attribute.sparse_tensor(), external_data_);
        case proto::Attribute::TYPE:
            return decode_type(attribute.tp());
        default:
            fail(ErrorCode::kNotImplemented, "attribute '{}' has the type {}, which is not supported", attribute.name(),
                 proto::Attribute::Type_Name(attribute.type()));
    }
}

}  // namespace sardonyx
