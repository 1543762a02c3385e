#include "graph/onnx/normalizer.h"

#include <map>

#include "core/fail.h"
#include "graph/onnx/normalizer_list.h"
#include "graph/onnx/stand_in_elements.h"

namespace sardonyx {
namespace {

using NormalizerTable = std::map<std::pair<std::string_view, std::string_view>, Normalizer>;

NormalizerTable collect_normalizers() {
    NormalizerTable normalizers;
    for (const auto family : kNormalizerFamilies) {
        for (const Normalizer& normalizer : family()) {
            normalizers[{normalizer.domain, normalizer.op}] = normalizer;
        }
    }
    return normalizers;
}

const Normalizer* find_normalizer(std::string_view domain, std::string_view op) {
    static const auto& normalizers = *new auto(collect_normalizers());
    const auto found = normalizers.find({domain, op});
    return found != normalizers.end() ? &found->second : nullptr;
}

}  // namespace

Edge* SourceNode::input(size_t index) const {
    require(optional_input(index) != nullptr, "input {} is missing", index);
    return inputs[index];
}

Edge* SourceNode::attribute_or_input(std::string_view name, size_t index, Builder& builder) const {
    return attributes.has(name) ? builder.integers(attributes.integers(name)) : optional_input(index);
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

bool can_normalize(std::string_view domain, std::string_view op) {
    const Operator* definition = domain == kDefaultDomain ? find_operator(op) : nullptr;
    return (definition != nullptr && !definition->internal) || find_normalizer(domain, op) != nullptr;
}

Outputs normalize(const SourceNode& node, Builder& builder) {
    if (std::optional<Outputs> outputs = normalize_with_stand_ins(node, builder)) {
        return std::move(*outputs);
    }
    if (const Normalizer* normalizer = find_normalizer(node.domain, node.op)) {
        return normalizer->normalize(node, builder);
    }
    const size_t count = std::clamp<size_t>(node.wanted_outputs.size(), 1, find_operator(node.op)->max_outputs);
    return builder.add_node(node.op, node.inputs, node.attributes, count).outputs();
}

}  // namespace sardonyx
