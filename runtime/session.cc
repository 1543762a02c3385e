#include "sardonyx/session.h"

#include "core/fail.h"
#include "graph/onnx/reader.h"
#include "runtime/engine.h"

namespace sardonyx {

class Session::State : public Engine {
public:
    using Engine::Engine;

    template <typename Source>
    static std::shared_ptr<const State> load(const Source& source, const std::string& name, const Settings& settings,
                                             const Environment& environment) {
        const Logger logger(settings.log_level.value_or(environment.log_level()));
        try {
            return std::make_shared<const State>(read_checked(source, logger, settings), settings, logger);
        } catch (...) {
            rethrow_with_context("cannot load " + name);
        }
    }

private:
    /// What would be a bad argument in a run is a bad model at load.
    template <typename Source>
    static Model read_checked(const Source& source, const Logger& logger, const Settings& settings) {
        try {
            return read_model(source, logger, settings.initializers);
        } catch (const Error& error) {
            throw Error(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(),
                        error.what());
        }
    }
};

Session::Session(const std::filesystem::path& model, const SessionOptions& options, const Environment& environment)
    : state_(State::load(model, "'" + model.string() + "'", *options.state_, environment)) {}

Session::Session(std::span<const std::byte> model, const SessionOptions& options, const Environment& environment)
    : state_(State::load(model, "the model", *options.state_, environment)) {}

const std::vector<ValueInfo>& Session::inputs() const noexcept {
    return state_->interface().required_inputs();
}

const std::vector<ValueInfo>& Session::overridable_initializers() const noexcept {
    return state_->interface().defaulted_inputs();
}

const std::vector<ValueInfo>& Session::initializers() const noexcept {
    return state_->interface().initializers();
}

const std::vector<ValueInfo>& Session::outputs() const noexcept {
    return state_->interface().outputs();
}

std::vector<Value> Session::run(const std::vector<NamedValue>& inputs,
                                const std::vector<std::string>& output_names) const {
    try {
        return state_->run(inputs, output_names);
    } catch (...) {
        rethrow_with_context("");
    }
}

}  // namespace sardonyx
