#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bindings/ort_api/values.h"
#include "sardonyx/custom_operator.h"

// What the kernel of an operator that was written for ONNX Runtime sees of its node and of each run.

namespace sardonyx::ort {

struct KernelInfo {
    const CustomNode* node;
    CustomOperator::Declaration declaration;
    std::vector<ElementType> output_types;
};

class KernelContext {
public:
    KernelContext(const KernelInfo& info, CustomCall& call)
        : info_(info), call_(call), inputs_(info.node->input_count()), outputs_(info.node->output_count()) {}

    [[nodiscard]] const CustomNode& node() const { return *info_.node; }
    [[nodiscard]] const CustomCall& call() const { return call_; }

    // Both give null for an operand that the node does not have.
    const ClientValue* input(std::size_t index);
    ClientValue* output(std::size_t index, std::span<const std::int64_t> shape);

    [[nodiscard]] bool has_made(std::size_t index) const { return outputs_[index].has_value(); }

    /// Hands over the outputs of strings, which the kernel could not write in place.
    void finish();

private:
    const KernelInfo& info_;
    CustomCall& call_;
    std::vector<std::optional<ClientValue>> inputs_;
    std::vector<std::optional<ClientValue>> outputs_;
};

}  // namespace sardonyx::ort
