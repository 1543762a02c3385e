#include "quantization/model_edits/model_editor.h"

#include <algorithm>
#include <ranges>

#include "core/io/digest.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/import/operator_support.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx::quantization {
namespace {

constexpr size_t kLeastSharedBytes = 4096;

void claim_names_of(const proto::Graph& graph, UniqueNames& names) {
    for (const proto::ValueInfo& input : graph.input()) {
        names.claim(input.name());
    }
    for (const proto::Node& node : graph.node()) {
        for (const std::string& output : node.output()) {
            names.claim(output);
        }
        for (const proto::Attribute& attribute : node.attribute()) {
            claim_names_of(attribute.g(), names);
        }
    }
}

/// Returns the names that are still read.
std::set<std::string> drop_dead_nodes(proto::Graph& graph) {
    std::set<std::string> read;
    for (const proto::ValueInfo& output : graph.output()) {
        read.insert(output.name());
    }
    std::vector<proto::Node> live;
    for (proto::Node& node : *graph.mutable_node() | std::views::reverse) {
        if (std::ranges::any_of(node.output(), [&](const std::string& name) { return read.contains(name); })) {
            add_read_names(node, read);
            live.push_back(std::move(node));
        }
    }
    graph.clear_node();
    for (proto::Node& node : live | std::views::reverse) {
        *graph.add_node() = std::move(node);
    }
    return read;
}

}  // namespace

ModelEditor::ModelEditor(EncodedModel source) : model_(std::move(source)) {
    claim_names_of(main_graph(), names_);
    for (const NamedTensor& initializer : model_.initializers) {
        names_.claim(initializer.name);
    }
    main_graph().clear_node();
}

std::string ModelEditor::add_constant(const std::string& wanted, const Tensor& tensor) {
    if (tensor.byte_size() < kLeastSharedBytes) {
        return model_.initializers.emplace_back(claim(wanted), tensor).name;
    }
    const std::uint64_t digest = digest_of({static_cast<const std::byte*>(tensor.data()), tensor.byte_size()});
    for (auto [entry, end] = by_digest_.equal_range(digest); entry != end; ++entry) {
        const auto& [name, stored] = entry->second;
        if (identical(stored, tensor)) {
            return name;
        }
        if (stored.element_count() == tensor.element_count() && identical(reshaped(stored, tensor.shape()), tensor)) {
            return add(views_, {"Reshape"}, {name, add_constant(wanted + "_shape", integer_vector(tensor.shape()))},
                       wanted);
        }
    }
    return by_digest_.emplace(digest, model_.initializers.emplace_back(claim(wanted), tensor))->second.name;
}

proto::Node& ModelEditor::add_node(proto::Graph& graph, const Operation& operation,
                                   const std::vector<std::string>& inputs, const std::vector<std::string>& outputs) {
    proto::Node& node = *graph.add_node();
    node.set_op_type(operation.op);
    if (operation.is_contrib) {
        node.set_domain(std::string(kContribDomain));
        uses_contrib_ = true;
    }
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.mutable_output()->Add(outputs.begin(), outputs.end());
    for (const auto& [name, value] : operation.attributes) {
        proto::Attribute& attribute = *node.add_attribute();
        attribute.set_name(name);
        attribute.set_type(proto::Attribute::INT);
        attribute.set_i(value);
    }
    return node;
}

std::string ModelEditor::add(proto::Graph& graph, const Operation& operation, const std::vector<std::string>& inputs,
                             const std::string& wanted) {
    return add_node(graph, operation, inputs, {claim(wanted)}).output(0);
}

EncodedModel ModelEditor::finish() && {
    proto::Graph& graph = main_graph();
    views_.mutable_node()->MergeFrom(graph.node());
    graph.mutable_node()->Swap(views_.mutable_node());
    const std::set<std::string> read = drop_dead_nodes(graph);

    // Some exporters list every weight as an input with a default.
    std::set<std::string> unread;
    std::erase_if(model_.initializers, [&](const NamedTensor& initializer) {
        return (!read.contains(initializer.name) || replaced_.contains(initializer.name)) &&
               unread.insert(initializer.name).second;
    });
    auto& inputs = *graph.mutable_input();
    const auto is_unread = [&](const proto::ValueInfo& input) { return unread.contains(input.name()); };
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_unread), inputs.end());

    if (uses_contrib_ && opset_version(model_.message.opset_import(), std::string(kContribDomain)) == 0) {
        proto::OperatorSet& contrib = *model_.message.add_opset_import();
        contrib.set_domain(std::string(kContribDomain));
        contrib.set_version(1);
    }
    return std::move(model_);
}

Operation cast_to(ElementType type) {
    return {"Cast", {{"to", static_cast<std::int64_t>(type)}}};
}

}  // namespace sardonyx::quantization
