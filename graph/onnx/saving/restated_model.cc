// Edges that rewrites have made one stand for one value. The file's nodes are visited in running order, and the first
// to give a value defines it: as a constant, as the node that a rewrite made, or else as itself. Identities and
// repeated nodes find their values defined already, and the nodes that rewrites went around are left without readers.

#include "graph/onnx/saving/restated_model.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "core/fail.h"
#include "core/io/file_weights.h"
#include "graph/onnx/import/operator_support.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/saving/attribute_encoding.h"
#include "graph/onnx/saving/rewritten_nodes.h"

namespace sardonyx {
namespace {

bool is_standard(const proto::Node& message, std::string_view op) {
    return message.op_type() == op && canonical_domain(message.domain()) == kDefaultDomain;
}

bool is_any_of(const proto::Node& message, std::initializer_list<std::string_view> ops) {
    return std::ranges::any_of(ops, [&](std::string_view op) { return is_standard(message, op); });
}

/// The same for edges that are one value. Equal sequences or maps stay apart: if both were outputs, one would need an
/// Identity, which may not take them.
const Edge* key_of(const Edge* edge) {
    return edge->facts.container.is_tensor() ? final_edge(edge) : edge;
}

void drop_unneeded_nodes(RestatedGraph& graph) {
    const auto is_unneeded = [](const RestatedNode& node) {
        return std::ranges::none_of(node.outputs, [](const RestatedValue* value) { return value && value->is_needed; });
    };
    const auto need = [](RestatedValue* value) {
        if (value != nullptr) {
            value->is_needed = true;
        }
    };
    std::ranges::for_each(graph.outputs, need);
    for (RestatedNode& node : std::views::reverse(graph.nodes)) {
        if (!is_unneeded(node)) {
            std::ranges::for_each(node.inputs, need);
            std::ranges::for_each(node.bodies, drop_unneeded_nodes);
        }
    }
    std::erase_if(graph.nodes, is_unneeded);
}

class Restater {
public:
    Restater(const SourceRecord& record, const std::function<void(Graph&)>& simplify, std::deque<RestatedValue>& values)
        : record_(record),
          simplify_(simplify),
          opset_(opset_version(record.header.opset_import(), "")),
          values_(values) {}

    RestatedGraph restate_graph(const RecordedGraph& source) {
        RestatedGraph graph{.source = &source};
        const size_t declared = source.inputs.size() - source.captures.size();
        for (size_t index = 0; index < declared; ++index) {
            graph.inputs.push_back(new_value(source.inputs[index]->name));
            define(source.inputs[index], graph.inputs.back());
        }
        for (size_t index = 0; index < source.captures.size(); ++index) {
            define(source.inputs[declared + index], read(source.captures[index]));
        }
        for (const RecordedNode& node : source.nodes) {
            note_layer(node);
            add(node, graph.nodes);
        }
        for (const Edge* output : source.outputs) {
            graph.outputs.push_back(read(output));
        }
        return graph;
    }

private:
    using Nodes = std::vector<RestatedNode>;

    void add(const RecordedNode& node, Nodes& nodes) {
        if (std::ranges::all_of(node.outputs, [&](const Edge* output) { return !output || find(output); })) {
            return;
        }
        if (!add_taken_branch(node, nodes) && !add_replacement(node, nodes)) {
            nodes.push_back(as_in_file(node));
        }
    }

    /// A layer keeps its name when the scales and shifts after it have gone into its weights.
    void note_layer(const RecordedNode& node) {
        if (is_any_of(node.message, {"Conv", "Gemm", "MatMul"})) {
            layer_names_.emplace(node.outputs[0], node.message.name());
        } else if (is_any_of(node.message, {"BatchNormalization", "Mul", "Div", "Add", "Identity"})) {
            for (const Edge* input : node.inputs) {
                if (const auto layer = layer_names_.find(input); layer != layer_names_.end()) {
                    layer_names_.emplace(node.outputs[0], layer->second);
                }
            }
        }
    }

    RestatedNode as_in_file(const RecordedNode& node) {
        RestatedNode restated{.message = node.message, .inlined = node.inlined};
        for (const Edge* input : node.inputs) {
            restated.inputs.push_back(read(input));
        }
        for (const RecordedGraph& body : node.bodies) {
            restated.bodies.push_back(restate_graph(body));
        }
        for (int index = 0; index < node.message.output_size(); ++index) {
            // Even an output that nothing reads stays, because which outputs a node has can decide what it does.
            const std::string& name = node.message.output(index);
            restated.outputs.push_back(name.empty() ? nullptr : new_value(name));
            define(node.outputs[index], restated.outputs.back());
        }
        // The graph has not kept the second input alive, so the file must not either.
        if (is_standard(node.message, "CastLike")) {
            restated.message.set_op_type("Cast");
            *restated.message.add_attribute() =
                encode_attribute("to", static_cast<int64_t>(node.inputs[1]->facts.type));
            restated.inputs.resize(1);
        }
        return restated;
    }

    bool add_replacement(const RecordedNode& node, Nodes& nodes) {
        if (node.outputs.size() != 1 || node.outputs[0]->successor() == nullptr || node.inputs.empty()) {
            return false;
        }
        const bool is_default_domain = canonical_domain(node.message.domain()) == kDefaultDomain;
        const ReplacedNode replaced{.op = is_default_domain ? node.message.op_type() : std::string_view(),
                                    .opset = opset_,
                                    .first_input = node.inputs[0],
                                    .replacement = final_edge(node.outputs[0])};
        const std::vector<StandardNode> spelling =
            spell_replacement(replaced, [&](const Edge* edge) { return find(edge) != nullptr; });
        for (const StandardNode& standard : spelling) {
            const std::string suffix = &standard == &spelling.back() ? "" : "_" + standard.op;
            RestatedNode& restated = nodes.emplace_back(from_standard(standard, node.message.output(0) + suffix));
            restated.inlined = node.inlined;
            const auto layer = layer_names_.find(node.outputs[0]);
            const bool is_layer = layer != layer_names_.end() && standard.op != "Add";
            restated.message.set_name(std::string(is_layer ? layer->second : node.message.name()));
        }
        return !spelling.empty();
    }

    RestatedNode from_standard(const StandardNode& standard, const std::string& output_name) {
        RestatedNode restated{.outputs = {new_value(output_name)}};
        restated.message.set_op_type(standard.op);
        for (const auto& [name, value] : standard.attributes.entries()) {
            *restated.message.add_attribute() = encode_attribute(name, value);
        }
        for (const Edge* input : standard.inputs) {
            RestatedValue* value = read(input);
            if (value != nullptr && value->name.empty()) {
                value->name = fmt::format("{}_input_{}", output_name, restated.inputs.size());
            }
            restated.inputs.push_back(value);
        }
        define(standard.output, restated.outputs[0]);
        return restated;
    }

    /// The graph has copies of the branch's nodes, of which there is no record. So the branch itself, which the session
    /// has no more use for, is told what is known of its captures by now, simplified and restated.
    bool add_taken_branch(const RecordedNode& node, Nodes& nodes) {
        const auto is_replaced = [](const Edge* output) { return output != nullptr && output->successor() != nullptr; };
        if (!is_standard(node.message, "If") || std::ranges::none_of(node.outputs, is_replaced)) {
            return false;
        }
        const std::optional<Tensor>& condition = read(node.inputs[0])->constant;
        if (!condition) {
            return false;
        }
        const std::string_view taken = Facts::of(*condition).single_number() != 0 ? "then_branch" : "else_branch";
        const RecordedGraph& branch = *std::ranges::find(node.bodies, taken, &RecordedGraph::attribute);
        for (size_t index = 0; index < branch.captures.size(); ++index) {
            const RestatedValue* outer = read(branch.captures[index]);
            const Facts& facts = final_edge(branch.captures[index])->facts;
            Edge* informed = outer->constant ? branch.graph->add_constant(*outer->constant)
                                             : branch.graph->add_input(outer->name, facts.without_symbols());
            branch.graph->replace_uses(branch.inputs[index], informed);
        }
        simplify_(*branch.graph);

        RestatedGraph restated = restate_graph(branch);
        for (RestatedNode& inner : restated.nodes) {
            inner.inlined = true;
            nodes.push_back(std::move(inner));
        }
        for (size_t index = 0; index < node.outputs.size(); ++index) {
            define(node.outputs[index], restated.outputs[index]);
        }
        return true;
    }

    RestatedValue* new_value(const std::string& name) { return &values_.emplace_back(RestatedValue{.name = name}); }

    /// The first definition of a value stands.
    void define(const Edge* edge, RestatedValue* value) {
        if (edge != nullptr && find(edge) == nullptr) {
            defined_.emplace(key_of(edge), value);
        }
    }

    /// Null if nothing defines the edge's value yet.
    RestatedValue* find(const Edge* edge) {
        if (edge == nullptr) {
            return nullptr;
        }
        const auto defined = defined_.find(key_of(edge));
        if (defined != defined_.end() && defined->second->constant) {
            return defined->second;
        }
        if (const std::optional<Tensor> tensor = constant_of(edge)) {
            return defined_[key_of(edge)] = value_of_constant(*tensor, edge->name);
        }
        return defined != defined_.end() ? defined->second : nullptr;
    }

    RestatedValue* read(const Edge* edge) {
        RestatedValue* value = find(edge);
        if (edge != nullptr && value == nullptr) {
            fail(ErrorCode::kInternal, "no saved node computes '{}'", edge->name);
        }
        return value;
    }

    [[nodiscard]] std::optional<Tensor> constant_of(const Edge* edge) const {
        for (; edge != nullptr; edge = edge->successor()) {
            if (const auto recorded = record_.constants.find(edge); recorded != record_.constants.end()) {
                return recorded->second;
            }
            if (edge->is_constant()) {
                return edge->constant();
            }
            if (std::optional<Tensor> sizes = edge->facts.tensor_from_elements(); sizes && edge->successor()) {
                return sizes;
            }
        }
        return std::nullopt;
    }

    /// Each subgraph that reads a weight has an edge of its own for it, but the elements are the same.
    RestatedValue* value_of_constant(const Tensor& tensor, const std::string& name) {
        RestatedValue*& value =
            constants_[{identity_of_elements(tensor), tensor.type(), {tensor.shape().begin(), tensor.shape().end()}}];
        if (value == nullptr) {
            value = new_value(name);
            value->constant = tensor;
        }
        return value;
    }

    const SourceRecord& record_;
    const std::function<void(Graph&)>& simplify_;
    int64_t opset_;
    std::deque<RestatedValue>& values_;
    std::unordered_map<const Edge*, RestatedValue*> defined_;
    std::unordered_map<const Edge*, std::string_view> layer_names_;
    std::map<std::tuple<const void*, ElementType, Integers>, RestatedValue*> constants_;
};

}  // namespace

RestatedModel restate_model(const SourceRecord& record, const std::function<void(Graph&)>& simplify) {
    RestatedModel restated;
    restated.main = Restater(record, simplify, restated.values).restate_graph(record.main);
    drop_unneeded_nodes(restated.main);
    return restated;
}

}  // namespace sardonyx
