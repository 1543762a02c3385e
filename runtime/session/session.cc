#include "sardonyx/session.h"

#include "core/fail.h"
#include "core/io/file_loader.h"
#include "graph/onnx/import/reader.h"
#include "runtime/session/environment_state.h"
#include "runtime/session/failure.h"
#include "runtime/session/session_state.h"

namespace sardonyx {
namespace {

/// Calls `action`, and turns whatever it throws into an `Error`.
template <typename Action>
auto guarded(const Action& action) {
    try {
        return action();
    } catch (...) {
        rethrow_with_context("");
    }
}

/// What would be a bad argument in a run is a bad model at load.
template <typename Source>
Model read_checked(const Source& source, const Logger& logger, const Settings& settings) {
    try {
        return read_model(source, logger, settings.reading);
    } catch (const Error& error) {
        throw Error(error.code() == ErrorCode::kInvalidArgument ? ErrorCode::kInvalidModel : error.code(),
                    error.what());
    }
}

std::string describe_source(const std::filesystem::path& path) {
    return "'" + path.string() + "'";
}

std::string describe_source(std::span<const std::byte> /*bytes*/) {
    return "the model";
}

std::filesystem::path path_of(const std::filesystem::path& path) {
    return path;
}

std::filesystem::path path_of(std::span<const std::byte> /*bytes*/) {
    return {};
}

template <typename Loaded, typename Source, typename EnvironmentState>
std::shared_ptr<const Loaded> load(const Source& source, const Settings& settings,
                                   const EnvironmentState& environment) {
    try {
        const Logger logger = environment.logger_for(settings);
        Model model = read_checked(source, logger, settings);
        const std::shared_ptr<FileLoader> loader = model.loader;
        auto loaded = std::make_shared<const Loaded>(std::move(model), settings, logger, environment.shared);
        loader->finish();
        if (settings.reading.hash_files) {
            list_sources(path_of(source), loader, *settings.file_report);
        }
        return loaded;
    } catch (...) {
        rethrow_with_context("cannot load " + describe_source(source));
    }
}

}  // namespace

Session::Session(const std::filesystem::path& model, const SessionOptions& options, const Environment& environment)
    : state_(load<State>(model, *options.state_, *environment.state_)) {}

Session::Session(std::span<const std::byte> model, const SessionOptions& options, const Environment& environment)
    : state_(load<State>(model, *options.state_, *environment.state_)) {}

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

const ModelMetadata& Session::metadata() const noexcept {
    return state_->metadata();
}

std::vector<std::string> Session::providers() const {
    std::vector<std::string> names;
    for (const ActiveProvider& active : state_->providers().all()) {
        names.push_back(active.name);
    }
    return names;
}

const std::vector<NodePlacement>& Session::placement() const noexcept {
    return state_->placement();
}

std::vector<Value> Session::run(const std::vector<NamedValue>& inputs,
                                const std::vector<std::string>& output_names) const {
    return guarded([&] { return state_->run(inputs, output_names); });
}

std::vector<Value> Session::run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                                const RunOptions& options) const {
    return guarded([&] { return state_->run(inputs, output_names, {.limits = options.state_.get()}); });
}

void Session::run(IoBinding& binding) const {
    guarded([&] { binding.state_->run(*state_, nullptr); });
}

void Session::run(IoBinding& binding, const RunOptions& options) const {
    guarded([&] { binding.state_->run(*state_, options.state_.get()); });
}

void Session::run_async(std::vector<NamedValue> inputs, std::vector<std::string> output_names,
                        const RunOptions& options, RunCallback callback) const {
    require(callback != nullptr, "an asynchronous run needs a callback");
    auto job = [session = *this, inputs = std::move(inputs), names = std::move(output_names), options,
                callback = std::move(callback)] {
        std::vector<Value> outputs;
        std::exception_ptr error = failure_of([&] { outputs = session.run(inputs, names, options); });
        // There is nobody to tell if the callback fails.
        static_cast<void>(failure_of([&] { callback(std::move(outputs), std::move(error)); }));
    };
    guarded([&] { state_->background().submit(std::move(job)); });
}

std::future<std::vector<Value>> Session::run_async(std::vector<NamedValue> inputs,
                                                   std::vector<std::string> output_names,
                                                   const RunOptions& options) const {
    const auto promise = std::make_shared<std::promise<std::vector<Value>>>();
    std::future<std::vector<Value>> future = promise->get_future();
    const auto fulfil = [promise](std::vector<Value> outputs, const std::exception_ptr& error) {
        if (error) {
            promise->set_exception(error);
        } else {
            promise->set_value(std::move(outputs));
        }
    };
    run_async(std::move(inputs), std::move(output_names), options, fulfil);
    return future;
}

void Session::release_memory() const {
    guarded([&] { state_->release_memory(); });
}

void Session::start_profiling(const std::filesystem::path& path) const {
    guarded([&] { state_->profiler().start(path); });
}

std::filesystem::path Session::end_profiling() const {
    return guarded([&] { return state_->profiler().end(); });
}

}  // namespace sardonyx
