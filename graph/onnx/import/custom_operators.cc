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

struct AttributeAsTensor {
    template <typename T>
    std::optional<Tensor> operator()(const std::vector<T>& list) const {
        Tensor tensor(kElementTypeOf<T>, {std::ssize(list)});
        std::ranges::copy(list, tensor.mutable_values<T>().begin());
        return tensor;
    }

    template <typename T>
    std::optional<Tensor> operator()(const T& value) const {
        if constexpr (std::is_same_v<T, Tensor>) {
            return value.clone();  // It may lie in the file, which the session must not need once it has loaded.
        } else if constexpr (kElementTypeOf<T> != ElementType::kUndefined) {
            Tensor tensor(kElementTypeOf<T>, Shape());
            tensor.mutable_values<T>().front() = value;
            return tensor;
        } else {
            return std::nullopt;
        }
    }
};

CustomParameters read_custom(const Attributes& attributes) {
    CustomParameters custom;
    for (const auto& [name, value] : attributes.entries()) {
        custom.attributes.push_back({name, std::visit(AttributeAsTensor(), value)});
    }
    return custom;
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
    CustomParameters custom = read_custom(node.attributes);
    const bool on_strings =
        uses_strings(definitions.on_numbers->implementation(), NodeForOperator(node.inputs, custom, output_count));
    const Operator& op = on_strings ? *definitions.on_strings : *definitions.on_numbers;
    return builder.add_node(op, node.inputs, std::move(custom), output_count).outputs();
}

}  // namespace sardonyx
