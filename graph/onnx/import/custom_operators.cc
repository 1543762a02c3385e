#include "graph/onnx/import/custom_operators.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/custom.h"

namespace sardonyx {
namespace {

bool uses_strings(const CustomOperator& op, const CustomNode& node) {
    std::vector<ElementType> types;
    call_custom_code([&] { types = op.output_types(node); });
    types.resize(node.output_count());
    for (size_t index = 0; index < node.input_count(); ++index) {
        types.push_back(node.input_type(index));
    }
    return std::ranges::find(types, ElementType::kString) != types.end();
}

/// A tensor may lie in a file, which the session must not need once it has loaded.
Attributes with_own_tensors(Attributes attributes) {
    for (const auto& [name, value] : attributes.entries()) {
        if (const auto* tensor = std::get_if<Tensor>(&value)) {
            attributes.set(name, tensor->clone());
        }
    }
    return attributes;
}

}  // namespace

void CustomOperators::add(std::shared_ptr<const CustomOperator> op) {
    require(op != nullptr, "a custom operator must not be null");
    CustomOperator::Declaration declared;
    call_custom_code([&] { declared = op->declaration(); });
    if (declared.domain.empty()) {
        declared.domain = kDefaultDomain;
    }
    require(!declared.name.empty(), "a custom operator of domain {} has no name", declared.domain);
    require(declared.since_version >= 1, "the version of custom operator {}::{} must be at least 1, not {}",
            declared.domain, declared.name, declared.since_version);

    const Definitions* known = find(declared.domain, declared.name, declared.since_version);
    require(known == nullptr || known->on_numbers->declaration().since_version != declared.since_version,
            "version {} of custom operator {}::{} is added twice", declared.since_version, declared.domain,
            declared.name);
    operators_.push_back({.on_numbers = std::make_shared<CustomDefinition>(op, declared, false),
                          .on_strings = std::make_shared<CustomDefinition>(std::move(op), declared, true)});
}

const CustomOperators::Definitions* CustomOperators::find(std::string_view domain, std::string_view op,
                                                          int64_t opset) const {
    const Definitions* newest = nullptr;
    int64_t newest_version = 0;
    for (const Definitions& candidate : operators_) {
        const CustomOperator::Declaration& declared = candidate.on_numbers->declaration();
        if (declared.name == op && declared.domain == domain && declared.since_version <= opset &&
            declared.since_version > newest_version) {
            newest = &candidate;
            newest_version = declared.since_version;
        }
    }
    return newest;
}

Outputs CustomOperators::add_node(const SourceNode& node, Builder& builder) const {
    if (!node.subgraph_names.empty()) {
        fail(ErrorCode::kNotImplemented, "attribute '{}' is a graph, which a custom operator cannot take",
             node.subgraph_names.front());
    }
    size_t output_count = node.wanted_outputs.size();
    while (output_count > 1 && !node.wants(output_count - 1)) {
        --output_count;
    }
    const Definitions& definitions = *find(node.domain, node.op, node.opset);
    const bool on_strings = uses_strings(definitions.on_numbers->implementation(),
                                         NodeForOperator(node.inputs, node.attributes, output_count));
    const Operator& op = on_strings ? *definitions.on_strings : *definitions.on_numbers;
    return builder.add_node(op, node.inputs, with_own_tensors(node.attributes), output_count).outputs();
}

}  // namespace sardonyx
