#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "graph/graph.h"
#include "sardonyx/custom_operator.h"

namespace sardonyx {

/// An attribute of the file, as a user's operator is shown it.
struct CustomAttribute {
    std::string name;
    std::optional<Tensor> value;  ///< None for a type, which an operator cannot read.

    bool operator==(const CustomAttribute& other) const;
};

/// Written as `count=3`.
std::string to_string(const CustomAttribute& attribute);

struct CustomParameters {
    std::vector<CustomAttribute> attributes;
};

inline auto fields_of(const CustomParameters& custom) {
    return fields({{"attributes", custom.attributes}});
}

/// A user's operator as the graph sees it. Its name includes its domain, so no pattern takes it for a built-in one.
class CustomDefinition final : public Operator, public std::enable_shared_from_this<CustomDefinition> {
public:
    /// With `on_strings` it is eager, because plans hold no strings.
    CustomDefinition(std::shared_ptr<const CustomOperator> implementation, CustomOperator::Declaration declaration,
                     bool on_strings);
    CustomDefinition(const CustomDefinition&) = delete;
    CustomDefinition& operator=(const CustomDefinition&) = delete;
    ~CustomDefinition() = default;

    /// For a node whose operator is `custom`.
    static const CustomDefinition& of(const Node& node) { return static_cast<const CustomDefinition&>(node.op()); }

    [[nodiscard]] const CustomOperator& implementation() const { return *implementation_; }
    [[nodiscard]] const CustomOperator::Declaration& declaration() const { return declaration_; }

private:
    std::shared_ptr<const CustomOperator> implementation_;
    CustomOperator::Declaration declaration_;
    std::string qualified_name_;
};

/// Shows a node to its operator. The arguments must outlive it.
class NodeForOperator final : public CustomNode {
public:
    NodeForOperator(std::span<Edge* const> inputs, const CustomParameters& parameters, size_t output_count)
        : inputs_(inputs), parameters_(parameters), output_count_(output_count) {}
    explicit NodeForOperator(const Node& node)
        : NodeForOperator(node.inputs(), node.parameters.as<CustomParameters>(), node.outputs().size()) {}

    [[nodiscard]] size_t input_count() const override { return inputs_.size(); }
    [[nodiscard]] size_t output_count() const override { return output_count_; }
    [[nodiscard]] ElementType input_type(size_t index) const override;
    [[nodiscard]] std::optional<Tensor> attribute(std::string_view name) const override;

private:
    std::span<Edge* const> inputs_;
    const CustomParameters& parameters_;
    size_t output_count_;
};

/// Calls a user's code. Whatever that throws becomes an `Error`, whose type outlives the user's library.
void call_custom_code(FunctionRef<void()> code);

}  // namespace sardonyx
