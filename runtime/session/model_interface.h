#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.h"

namespace sardonyx {

/// A model's inputs and outputs as its caller sees them, and the checks on what a caller passes.
class ModelInterface {
public:
    ModelInterface(std::vector<ModelInput> inputs, std::vector<ValueInfo> outputs, std::vector<ValueInfo> initializers);

    [[nodiscard]] const std::vector<ValueInfo>& required_inputs() const { return required_inputs_; }
    [[nodiscard]] const std::vector<ValueInfo>& defaulted_inputs() const { return defaulted_inputs_; }
    [[nodiscard]] const std::vector<ValueInfo>& outputs() const { return outputs_; }
    [[nodiscard]] const std::vector<ValueInfo>& initializers() const { return initializers_; }

    /// Appends a value for each of the graph's inputs in order, given or default. `by_input` is room to work in.
    void bind_inputs(const std::vector<NamedValue>& given, std::vector<const Value*>& by_input,
                     std::vector<Value>& values) const;

    /// Throws unless the model has this input and it could take this value.
    void check_input(const std::string& name, const Value& value) const;

    /// Throws for an unknown name.
    size_t output_index(const std::string& name) const;

private:
    [[nodiscard]] size_t input_index(const std::string& name) const;

    std::vector<ModelInput> inputs_;
    std::vector<ValueInfo> required_inputs_;
    std::vector<ValueInfo> defaulted_inputs_;
    std::vector<ValueInfo> outputs_;
    std::vector<ValueInfo> initializers_;
    std::unordered_map<std::string, size_t> input_indices_;
    std::unordered_map<std::string, size_t> output_indices_;
};

}  // namespace sardonyx
