#include "graph/onnx/normalizer.h"

#include <unordered_map>

#include "core/fail.h"

namespace sardonyx {
namespace {

std::unordered_map<std::string_view, Normalizer> collect_normalizers() {
    std::unordered_map<std::string_view, Normalizer> normalizers;
    for (const auto family : {tensor_normalizers, math_normalizers, layer_normalizers}) {
        for (const Normalizer& normalizer : family()) {
            normalizers.emplace(normalizer.op, normalizer);
        }
    }
    return normalizers;
}

const Normalizer* find_normalizer(std::string_view op) {
    static const auto& normalizers = *new auto(collect_normalizers());
    const auto found = normalizers.find(op);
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

bool can_normalize(std::string_view op) {
    const Operator* definition = find_operator(op);
    return (definition != nullptr && !definition->internal) || find_normalizer(op) != nullptr;
}

Outputs normalize(const SourceNode& node, Builder& builder) {
    if (const Normalizer* normalizer = find_normalizer(node.op)) {
        return normalizer->normalize(node, builder);
    }
    return {builder.add(node.op, node.inputs, node.attributes)};
}

}  // namespace sardonyx
