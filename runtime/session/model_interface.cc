#include "runtime/session/model_interface.h"

#include <fmt/format.h>

#include "core/fail.h"

namespace sardonyx {
namespace {

std::string list_names(const std::vector<ValueInfo>& values) {
    std::string names;
    for (const ValueInfo& value : values) {
        names += fmt::format("{}'{}'", names.empty() ? "" : ", ", value.name);
    }
    return names.empty() ? "none" : names;
}

std::string declared_shape(const std::vector<Dimension>& shape) {
    std::vector<std::string> sizes;
    for (const Dimension& dimension : shape) {
        const std::string name = dimension.name.empty() ? "?" : dimension.name;
        sizes.push_back(dimension.size ? std::to_string(*dimension.size) : name);
    }
    return fmt::format("[{}]", fmt::join(sizes, ", "));
}

void check_value(const ModelInput& input, const Value& value) {
    const ValueInfo& info = input.info;
    if (!input.type.admits(value)) {
        fail(ErrorCode::kInvalidArgument, "input '{}' has the type {}, but the model expects {}", info.name,
             describe_type(value), info.type);
    }
    if (!info.shape) {
        return;
    }
    const std::span<const int64_t> shape = value.tensor().shape();
    if (shape.size() != info.shape->size()) {
        fail(ErrorCode::kInvalidArgument, "input '{}' has rank {} and the shape {}, but the model expects rank {}: {}",
             info.name, shape.size(), to_string(shape), info.shape->size(), declared_shape(*info.shape));
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if ((*info.shape)[axis].size.value_or(shape[axis]) != shape[axis]) {
            fail(ErrorCode::kInvalidArgument, "input '{}' has the shape {}, but the model expects {}: axis {} differs",
                 info.name, to_string(shape), declared_shape(*info.shape), axis);
        }
    }
}

}  // namespace

ModelInterface::ModelInterface(std::vector<ModelInput> inputs, std::vector<ValueInfo> outputs,
                               std::vector<ValueInfo> initializers)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)), initializers_(std::move(initializers)) {
    for (const ModelInput& input : inputs_) {
        input_indices_.emplace(input.info.name, input_indices_.size());
        (input.default_value ? defaulted_inputs_ : required_inputs_).push_back(input.info);
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
        output_indices_.emplace(outputs_[index].name, index);
    }
}

void ModelInterface::bind_inputs(const std::vector<NamedValue>& given, std::vector<const Value*>& by_input,
                                 std::vector<Value>& values) const {
    by_input.assign(inputs_.size(), nullptr);
    size_t next = 0;
    for (const auto& [name, value] : given) {
        // Callers mostly keep the model's order, and a decoder has dozens of inputs with long, similar names.
        const size_t index = next < inputs_.size() && inputs_[next].info.name == name ? next : input_index(name);
        next = index + 1;
        require(by_input[index] == nullptr, "input '{}' is given twice", name);
        by_input[index] = &value;
    }
    for (size_t index = 0; index < inputs_.size(); ++index) {
        const ModelInput& input = inputs_[index];
        if (by_input[index] == nullptr && !input.default_value && !input.type.container.is_optional) {
            fail(ErrorCode::kInvalidArgument, "input '{}' is missing; the model needs {}", input.info.name,
                 list_names(required_inputs_));
        }
        const Value fallback = by_input[index] == nullptr && input.default_value ? *input.default_value : Value();
        values.push_back(by_input[index] != nullptr ? *by_input[index] : fallback);
        check_value(input, values.back());
    }
}

void ModelInterface::check_input(const std::string& name, const Value& value) const {
    check_value(inputs_[input_index(name)], value);
}

size_t ModelInterface::input_index(const std::string& name) const {
    const auto found = input_indices_.find(name);
    if (found == input_indices_.end()) {
        fail(ErrorCode::kInvalidArgument, "the model has no input '{}'; its inputs are {}", name,
             list_names(required_inputs_));
    }
    return found->second;
}

size_t ModelInterface::output_index(const std::string& name) const {
    const auto found = output_indices_.find(name);
    if (found == output_indices_.end()) {
        fail(ErrorCode::kInvalidArgument, "the model has no output '{}'; its outputs are {}", name,
             list_names(outputs_));
    }
    return found->second;
}

}  // namespace sardonyx
