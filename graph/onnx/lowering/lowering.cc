#include "graph/onnx/lowering/lowering.h"

#include <map>

#include "core/fail.h"
#include "graph/onnx/lowering/element_codes.h"
#include "graph/onnx/lowering/lowering_list.h"

namespace sardonyx {
namespace {

using LoweringTable = std::map<std::pair<std::string_view, std::string_view>, Lowering>;

LoweringTable collect_lowerings() {
    LoweringTable lowerings;
    for (const auto family : kLoweringFamilies) {
        for (const Lowering& lowering : family()) {
            lowerings[{lowering.domain, lowering.op}] = lowering;
        }
    }
    return lowerings;
}

const Lowering* find_lowering(std::string_view domain, std::string_view op) {
    static const auto& lowerings = *new auto(collect_lowerings());
    const auto found = lowerings.find({domain, op});
    return found != lowerings.end() ? &found->second : nullptr;
}

}  // namespace

Edge* SourceNode::input(size_t index) const {
    require(optional_input(index) != nullptr, "input {} is missing", index);
    return inputs[index];
}

Edge* SourceNode::attribute_or_input(std::string_view name, size_t index, Builder& builder) const {
    return attributes.has(name) ? builder.integers(attributes.integers(name)) : optional_input(index);
}

AlongAxis SourceNode::axis() const {
    return AlongAxis(attributes.has("axis") ? attributes.integer("axis")
                                            : find_operator(op)->defaults.as<AlongAxis>().axis);
}

Attributes SourceNode::pick(std::initializer_list<std::string_view> names) const {
    Attributes picked;
    for (const std::string_view name : names) {
        if (const auto entry = attributes.entries().find(name); entry != attributes.entries().end()) {
            picked.set(entry->first, entry->second);
        }
    }
    return picked;
}

Outputs lower_as_is(const SourceNode& node, Parameters parameters, Builder& builder) {
    const size_t count = std::clamp<size_t>(node.wanted_outputs.size(), 1, find_operator(node.op)->max_outputs);
    return builder.add_node(node.op, node.inputs, std::move(parameters), count).outputs();
}

Outputs along_axis(const SourceNode& node, Builder& builder) {
    return lower_as_is(node, node.axis(), builder);
}

bool can_lower(std::string_view domain, std::string_view op) {
    const Operator* definition = domain == kDefaultDomain ? find_operator(op) : nullptr;
    return (definition != nullptr && !definition->internal) || find_lowering(domain, op) != nullptr;
}

Outputs lower(const SourceNode& node, Builder& builder) {
    if (std::optional<Outputs> outputs = lower_with_element_codes(node, builder)) {
        return std::move(*outputs);
    }
    if (const Lowering* lowering = find_lowering(node.domain, node.op)) {
        return lowering->lower(node, builder);
    }
    return lower_as_is(node, {}, builder);
}

}  // namespace sardonyx
