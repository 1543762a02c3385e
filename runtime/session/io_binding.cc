#include "sardonyx/io_binding.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/tensor_ownership.h"
#include "runtime/session/session_state.h"

namespace sardonyx {

void IoBinding::State::bind_output(std::string_view name, const Destination& destination) {
    const Engine& engine = *session.state_;
    engine.interface().output_index(std::string(name));
    engine.providers().require_device(destination.device);
    const auto index = static_cast<size_t>(std::ranges::find(output_names, name) - output_names.begin());
    destinations.resize(std::max(output_names.size(), index + 1));
    output_names.resize(destinations.size());
    destinations[index] = destination;
    output_names[index] = name;
}

void IoBinding::State::run(const Engine& engine, const RunLimits* limits) {
    outputs.clear();
    require(&engine == session.state_.get(), "the binding was made for another session");
    require(!output_names.empty(), "no output is bound");
    const std::vector<Value> results = engine.run(inputs, output_names, {destinations, limits});
    for (size_t index = 0; index < results.size(); ++index) {
        outputs.push_back({output_names[index], results[index]});
    }
}

IoBinding::IoBinding(const Session& session) : state_(std::make_unique<State>(State{session})) {}

IoBinding::IoBinding(const IoBinding& other) : state_(std::make_unique<State>(*other.state_)) {}

IoBinding& IoBinding::operator=(const IoBinding& other) {
    if (this != &other) {
        *state_ = *other.state_;
    }
    return *this;
}

IoBinding::~IoBinding() = default;

IoBinding& IoBinding::bind_input(std::string_view name, const Value& value) {
    state_->session.state_->interface().check_input(std::string(name), value);
    const auto bound = std::ranges::find(state_->inputs, name, &NamedValue::name);
    if (bound != state_->inputs.end()) {
        bound->value = value;
    } else {
        state_->inputs.push_back({std::string(name), value});
    }
    return *this;
}

IoBinding& IoBinding::bind_output(std::string_view name, const Tensor& tensor) {
    require(TensorOwnership::is_writable(tensor), "output '{}' cannot be bound to read-only memory", name);
    state_->bind_output(name, {tensor.device(), tensor});
    return *this;
}

IoBinding& IoBinding::bind_output(std::string_view name, Device device) {
    state_->bind_output(name, {device.kind == Device::Kind::kCpu ? Device() : device});
    return *this;
}

void IoBinding::clear_inputs() {
    state_->inputs.clear();
}

void IoBinding::clear_outputs() {
    state_->output_names.clear();
    state_->destinations.clear();
    state_->outputs.clear();
}

const std::vector<NamedValue>& IoBinding::outputs() const noexcept {
    return state_->outputs;
}

}  // namespace sardonyx
