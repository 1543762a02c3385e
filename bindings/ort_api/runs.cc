// Runs, their options and their bindings.

#include <cstring>

#include "bindings/ort_api/sessions.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/values.h"
#include "runtime/session/option_names.h"
#include "runtime/session/tensor_transfer.h"

namespace sardonyx::ort {
namespace {

/// A run logs nothing of its own, so the tag and the levels are only kept to be read back.
struct ClientRunOptions : RunOptions {
    std::string tag;
    int log_level = -1;
    int log_verbosity = 0;
    std::map<std::string, std::string, std::less<>> config;

    [[nodiscard]] bool releases_memory() const {
        const auto entry = config.find(kReleaseMemoryKey);
        return entry != config.end() && !entry->second.empty();
    }
};

const ClientRunOptions& or_default(const ClientRunOptions* options) {
    static const ClientRunOptions& defaults = *new ClientRunOptions();
    return options != nullptr ? *options : defaults;
}

void finish_run(const Session& session, const ClientRunOptions& options) {
    if (options.releases_memory()) {
        session.release_memory();
    }
}

/// The arguments of a run. An output that is not null is the client's tensor, to be written in place.
struct Request {
    Request(const char* const* input_names, const ClientValue* const* input_values, std::size_t input_count,
            const char* const* names, std::size_t output_count, ClientValue** places)
        : inputs(named_values(input_names, input_values, input_count)), outputs(array_of(places, output_count)) {
        require(output_count > 0, "no output is asked for");
        for (const char* name : array_of(names, output_count)) {
            output_names.emplace_back(given(name));
        }
    }

    [[nodiscard]] bool has_tensors_to_fill() const {
        return std::ranges::any_of(outputs, [](const ClientValue* output) { return output != nullptr; });
    }

    /// Fills the null outputs: all of them, or none.
    void deliver(const std::vector<Value>& results) const {
        std::vector<std::unique_ptr<ClientValue>> made(outputs.size());
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            made[index] = outputs[index] == nullptr ? std::make_unique<ClientValue>(results[index]) : nullptr;
        }
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            outputs[index] = made[index] ? made[index].release() : outputs[index];
        }
    }

    std::vector<NamedValue> inputs;
    std::vector<std::string> output_names;
    std::span<ClientValue*> outputs;
};

std::vector<Value> run_in_place(const Session& session, const Request& request, const RunOptions& options) {
    IoBinding binding(session);
    for (const NamedValue& input : request.inputs) {
        binding.bind_input(input.name, input.value);
    }
    for (std::size_t index = 0; index < request.outputs.size(); ++index) {
        if (request.outputs[index] != nullptr) {
            binding.bind_output(request.output_names[index], request.outputs[index]->tensor());
        } else {
            binding.bind_output(request.output_names[index]);
        }
    }
    session.run(binding, options);
    require(binding.outputs().size() == request.outputs.size(), "an output is asked for twice");
    std::vector<Value> results(request.outputs.size());
    std::ranges::transform(binding.outputs(), results.begin(), &NamedValue::value);
    return results;
}

void run(const OpenSession& session, const ClientRunOptions* given_options, const char* const* input_names,
         const ClientValue* const* inputs, std::size_t input_count, const char* const* output_names,
         std::size_t output_count, ClientValue** outputs) {
    const ClientRunOptions& options = or_default(given_options);
    const Request request(input_names, inputs, input_count, output_names, output_count, outputs);
    request.deliver(request.has_tensors_to_fill() ? run_in_place(session, request, options)
                                                  : session.run(request.inputs, request.output_names, options));
    finish_run(session, options);
}

/// An asynchronous run takes no binding, so its results are copied to where the client wants them.
void copy_into_given_outputs(const Request& request, const std::vector<Value>& results) {
    for (std::size_t index = 0; index < results.size(); ++index) {
        if (request.outputs[index] == nullptr) {
            continue;
        }
        const Tensor& result = results[index].tensor();
        Tensor place = request.outputs[index]->tensor();
        if (place.type() != result.type() || !std::ranges::equal(place.shape(), result.shape()) ||
            place.device() != Device()) {
            refuse("output '" + request.output_names[index] + "' needs a host tensor of its own type and shape");
        }
        if (place.type() == ElementType::kString) {
            std::ranges::copy(result.values<std::string>(), place.mutable_values<std::string>().begin());
        } else if (place.byte_size() > 0) {
            std::memcpy(place.mutable_data(), result.data(), place.byte_size());
        }
    }
}

using Completion = void (*)(void* argument, ClientValue** outputs, std::size_t count, Status* status);

void run_async(const OpenSession& session, const ClientRunOptions* options, const char* const* input_names,
               const ClientValue* const* inputs, std::size_t input_count, const char* const* output_names,
               std::size_t output_count, ClientValue** outputs, Completion completion, void* argument) {
    const Request request(input_names, inputs, input_count, output_names, output_count, outputs);
    const auto complete = [session, options = or_default(options), request, completion = given(completion), argument](
                              const std::vector<Value>& results, const std::exception_ptr& error) {
        Status* status = nullptr;
        try {
            if (error) {
                std::rethrow_exception(error);
            }
            copy_into_given_outputs(request, results);
            request.deliver(results);
            finish_run(session, options);
        } catch (const std::exception&) {
            status = status_of_exception("RunAsync");
        }
        completion(argument, request.outputs.data(), status == nullptr ? request.outputs.size() : 0, status);
    };
    session.run_async(request.inputs, request.output_names, or_default(options), complete);
}

struct ClientBinding : IoBinding {
    explicit ClientBinding(const Session& owner) : IoBinding(owner), session(owner) {}

    void note_output(std::string_view name) {
        if (std::ranges::find(output_names, name) == output_names.end()) {
            output_names.emplace_back(name);
        }
    }

    Session session;
    std::vector<std::string> output_names;
};

/// The names follow each other with nothing between them.
void list_output_names(const ClientBinding& binding, Allocator& allocator, char*& names, std::size_t*& lengths,
                       std::size_t& count) {
    ClientArray<std::size_t> measured = allocate_array<std::size_t>(allocator, binding.output_names.size());
    std::string joined;
    for (std::size_t index = 0; index < binding.output_names.size(); ++index) {
        joined += binding.output_names[index];
        measured[index] = binding.output_names[index].size();
    }
    names = joined.empty() ? nullptr : text_for_client(allocator, joined);
    lengths = measured.release();
    count = binding.output_names.size();
}

void list_output_values(const ClientBinding& binding, Allocator& allocator, ClientValue**& values, std::size_t& count) {
    std::vector<std::unique_ptr<ClientValue>> made;
    made.reserve(binding.outputs().size());
    for (const NamedValue& output : binding.outputs()) {
        made.push_back(std::make_unique<ClientValue>(output.value));
    }
    values = allocate_array<ClientValue*>(allocator, made.size()).release();
    count = made.size();
    std::ranges::transform(made, values, [](std::unique_ptr<ClientValue>& value) { return value.release(); });
}

/// A run has finished its own work when it returns, so this is for the client's work on the bound memory.
void synchronize(ClientBinding& binding) {
    transfer::wait_for(binding.session);
}

void define_bindings(Table& api) {
    api.define<"CreateIoBinding">([](const OpenSession& session) { return std::make_unique<ClientBinding>(session); });
    api.define_release<ClientBinding>("ReleaseIoBinding");
    api.define<"BindInput">([](ClientBinding& binding, std::string_view name, const ClientValue& value) {
        binding.bind_input(name, value);
    });
    api.define<"BindOutput">([](ClientBinding& binding, std::string_view name, const ClientValue& value) {
        binding.bind_output(name, value.tensor());
        binding.note_output(name);
    });
    api.define<"BindOutputToDevice">([](ClientBinding& binding, std::string_view name, const MemoryInfo& memory) {
        binding.bind_output(name, memory.device());
        binding.note_output(name);
    });
    api.define<"GetBoundOutputNames", list_output_names>();
    api.define<"GetBoundOutputValues", list_output_values>();
    api.define_plain("ClearBoundInputs", [](ClientBinding* binding) { binding->clear_inputs(); });
    api.define_plain("ClearBoundOutputs", [](ClientBinding* binding) {
        binding->clear_outputs();
        binding->output_names.clear();
    });
    api.define<"SynchronizeBoundInputs", synchronize>();
    api.define<"SynchronizeBoundOutputs", synchronize>();
    api.define<"RunWithBinding">(
        [](const OpenSession& session, const ClientRunOptions* options, ClientBinding& binding) {
            session.run(binding, or_default(options));
            finish_run(session, or_default(options));
        });
}

void define_run_options(Table& api) {
    api.define<"CreateRunOptions">([] { return std::make_unique<ClientRunOptions>(); });
    api.define_release<ClientRunOptions>("ReleaseRunOptions");
    api.define<"RunOptionsSetTerminate">([](ClientRunOptions& options) { options.set_cancelled(true); });
    api.define<"RunOptionsUnsetTerminate">([](ClientRunOptions& options) { options.set_cancelled(false); });
    api.define<"RunOptionsSetRunTag">([](ClientRunOptions& options, std::string_view tag) { options.tag = tag; });
    api.define<"RunOptionsGetRunTag">([](const ClientRunOptions& options) { return options.tag.c_str(); });
    api.define<"RunOptionsSetRunLogSeverityLevel">(
        [](ClientRunOptions& options, int level) { options.log_level = level; });
    api.define<"RunOptionsGetRunLogSeverityLevel">([](const ClientRunOptions& options) { return options.log_level; });
    api.define<"RunOptionsSetRunLogVerbosityLevel">(
        [](ClientRunOptions& options, int level) { options.log_verbosity = level; });
    api.define<"RunOptionsGetRunLogVerbosityLevel">(
        [](const ClientRunOptions& options) { return options.log_verbosity; });
    api.define<"AddRunConfigEntry">([](ClientRunOptions& options, std::string_view key, std::string_view value) {
        options.config[std::string(key)] = value;
    });
    api.define_plain("GetRunConfigEntry", [](const ClientRunOptions* options, const char* key) {
        const auto entry = options->config.find(key);
        return entry != options->config.end() ? entry->second.c_str() : nullptr;
    });
}

}  // namespace

void define_runs(Table& api) {
    api.define<"Run", run>();
    api.define<"RunAsync", run_async>();
    define_bindings(api);
    define_run_options(api);
}

}  // namespace sardonyx::ort
