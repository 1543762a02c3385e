#include "bindings/ort_api/session_options.h"

#include <dlfcn.h>

#include "bindings/ort_api/environments.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/values.h"

namespace sardonyx::ort {
namespace {

void set_optimization_level(Options& options, int level) {
    constexpr int kAllInTheAbi = 99;
    if (level != kAllInTheAbi && (level < 0 || level > static_cast<int>(OptimizationLevel::kAll))) {
        refuse("there is no optimisation level " + std::to_string(level));
    }
    options.set_optimization_level(level == kAllInTheAbi ? OptimizationLevel::kAll : OptimizationLevel(level));
}

void set_execution_mode(Options& options, int mode) {
    if (mode < 0 || mode > static_cast<int>(ExecutionMode::kAuto)) {
        refuse("there is no execution mode " + std::to_string(mode));
    }
    options.set_execution_mode(static_cast<ExecutionMode>(mode));
    options.is_parallel = mode == static_cast<int>(ExecutionMode::kParallel);
}

void read_config_entry(const Options& options, std::string_view key, char* buffer, std::size_t& size) {
    const std::optional<std::string> entry = options.config_entry(key);
    if (!entry) {
        refuse("there is no config entry '" + std::string(key) + "'");
    }
    copy_to_buffer(*entry, buffer, size);
}

/// The client may release these values at once.
void add_copied_initializers(Options& options, const char* const* names, const ClientValue* const* values,
                             std::size_t count) {
    for (const NamedValue& initializer : named_values(names, values, count)) {
        options.add_initializer(initializer.name, initializer.value.tensor().clone());
    }
}

/// The client keeps the buffers until its sessions are made.
void add_files_in_memory(Options& options, const char* const* names, char* const* buffers, const std::size_t* sizes,
                         std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        options.add_external_data(given(given(names)[index]),
                                  std::as_bytes(array_of(given(buffers)[index], given(sizes)[index])));
    }
}

/// The client closes the handle, so it gets a reference of its own.
void* add_library_with_handle(Options& options, std::string_view path) {
    options.add_custom_operator_library(path);
    return dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_NOLOAD);
}

void define_graph_options(Table& api) {
    api.define<"SetSessionGraphOptimizationLevel", set_optimization_level>();
    api.define<"SetOptimizedModelFilePath">(
        [](Options& options, std::string_view path) { options.set_optimized_model_path(path); });
    api.define<"AddFreeDimensionOverrideByName">([](Options& options, std::string_view name, std::int64_t size) {
        options.override_free_dimension(name, size);
    });
    api.define<"AddFreeDimensionOverride">([](Options& options, std::string_view denotation, std::int64_t size) {
        options.override_free_dimension_by_denotation(denotation, size);
    });
    api.define<"AddInitializer">([](Options& options, std::string_view name, const ClientValue& value) {
        options.add_initializer(name, value.tensor());
    });
    api.define<"AddExternalInitializers", add_copied_initializers>();
    api.define<"AddExternalInitializersFromFilesInMemory", add_files_in_memory>();
    api.define<"RegisterCustomOpsLibrary", add_library_with_handle>();
    api.define<"RegisterCustomOpsLibrary_V2">(
        [](Options& options, std::string_view path) { options.add_custom_operator_library(path); });
}

void define_execution_options(Table& api) {
    api.define<"SetSessionExecutionMode", set_execution_mode>();
    api.define<"SetIntraOpNumThreads">([](Options& options, int count) { options.set_intra_op_threads(count); });
    api.define<"SetInterOpNumThreads">([](Options& options, int count) { options.set_inter_op_threads(count); });
    api.define<"DisablePerSessionThreads">([](Options& options) { options.uses_global_threads = true; });
    api.define<"GetSessionExecutionMode">([](const Options& options) { return options.is_parallel ? 1 : 0; });
    api.define<"EnableMemPattern">([](Options& options) { options.uses_memory_pattern = true; });
    api.define<"DisableMemPattern">([](Options& options) { options.uses_memory_pattern = false; });
    api.define<"GetMemPatternEnabled">([](const Options& options) { return options.uses_memory_pattern ? 1 : 0; });
    api.define<"EnableCpuMemArena">([](Options& options) { options.set_memory_arena(true); });
    api.define<"DisableCpuMemArena">([](Options& options) { options.set_memory_arena(false); });
    // Results on `cpu` are the same in every run anyway.
    api.define<"SetDeterministicCompute">([](Options& /*options*/, bool /*wanted*/) {});
}

void define_reporting_options(Table& api) {
    api.define<"EnableProfiling">([](Options& options, std::string_view prefix) { options.profile_prefix = prefix; });
    api.define<"DisableProfiling">([](Options& options) { options.profile_prefix.reset(); });
    api.define<"SetSessionLogId">([](Options& options, std::string_view id) { options.set_log_id(id); });
    api.define<"SetSessionLogVerbosityLevel">([](Options& options, int level) { options.set_log_verbosity(level); });
    api.define<"SetSessionLogSeverityLevel">([](Options& options, int level) {
        constexpr int kThatOfTheEnvironment = -1;
        options.log_level = level == kThatOfTheEnvironment ? std::nullopt : std::optional(log_level_from(level));
    });
    api.define<"SetUserLoggingFunction">([](Options& options, LoggingFunction log, void* argument) {
        options.set_log_callback(log_callback_from(log, argument));
    });
}

}  // namespace

void define_session_options(Table& api) {
    api.define<"CreateSessionOptions">([] { return std::make_unique<Options>(); });
    api.define<"CloneSessionOptions">([](const Options& options) { return std::make_unique<Options>(options); });
    api.define_release<Options>("ReleaseSessionOptions");
    api.define<"AddSessionConfigEntry">(
        [](Options& options, std::string_view key, std::string_view value) { options.set_config_entry(key, value); });
    api.define<"GetSessionConfigEntry", read_config_entry>();
    api.define<"HasSessionConfigEntry">(
        [](const Options& options, std::string_view key) { return options.config_entry(key) ? 1 : 0; });
    define_graph_options(api);
    define_execution_options(api);
    define_reporting_options(api);
}

}  // namespace sardonyx::ort
