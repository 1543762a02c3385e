#include "sardonyx/session_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"
#include "runtime/custom_libraries/library.h"
#include "runtime/placement/provider_loader.h"
#include "runtime/session/config_entries.h"
#include "runtime/session/settings.h"
#include "runtime/session/thread_counts.h"
#include "runtime/session/truth_values.h"

namespace sardonyx {
namespace {

void override_size(std::map<std::string, int64_t>& sizes, std::string_view label, int64_t size) {
    require(!label.empty(), "a dimension to override needs a name");
    require(size >= 0, "dimension '{}' cannot have the size {}", label, size);
    sizes[std::string(label)] = size;
}

}  // namespace

SessionOptions::SessionOptions() : state_(std::make_unique<State>()) {}

SessionOptions::SessionOptions(const SessionOptions& other) : state_(std::make_unique<State>(*other.state_)) {}

SessionOptions& SessionOptions::operator=(const SessionOptions& other) {
    if (this != &other) {
        *state_ = *other.state_;
    }
    return *this;
}

SessionOptions::~SessionOptions() = default;

SessionOptions& SessionOptions::set_optimization_level(OptimizationLevel level) {
    require(level <= OptimizationLevel::kAll, "there is no optimisation level {}", static_cast<int>(level));
    state_->optimizer.level = level;
    return *this;
}

SessionOptions& SessionOptions::disable_pass(std::string_view name) {
    const std::vector<std::string_view> known = pass_names();
    if (std::ranges::find(known, name) == known.end()) {
        fail(ErrorCode::kInvalidArgument, "there is no optimiser pass '{}'; the passes are {}", name,
             fmt::format("{}", fmt::join(known, ", ")));
    }
    state_->optimizer.disabled_passes.emplace(name);
    return *this;
}

SessionOptions& SessionOptions::set_optimized_model_path(const std::filesystem::path& path) {
    state_->optimized_model_path = path;
    state_->reading.for_saving = !path.empty();
    return *this;
}

SessionOptions& SessionOptions::override_free_dimension(std::string_view name, std::int64_t size) {
    override_size(state_->reading.sizes_by_name, name, size);
    return *this;
}

SessionOptions& SessionOptions::override_free_dimension_by_denotation(std::string_view denotation, std::int64_t size) {
    override_size(state_->reading.sizes_by_denotation, denotation, size);
    return *this;
}

SessionOptions& SessionOptions::set_execution_mode(ExecutionMode mode) {
    require(mode <= ExecutionMode::kAuto, "there is no execution mode {}", static_cast<int>(mode));
    state_->mode = mode;
    return *this;
}

SessionOptions& SessionOptions::set_intra_op_threads(int count) {
    state_->intra_op_threads = checked_thread_count(count);
    return *this;
}

SessionOptions& SessionOptions::set_inter_op_threads(int count) {
    state_->inter_op_threads = checked_thread_count(count);
    return *this;
}

SessionOptions& SessionOptions::set_memory_arena(bool enabled) {
    state_->cpu_options["arena"] = enabled ? "1" : "0";
    return *this;
}

SessionOptions& SessionOptions::set_memory_limit(std::size_t bytes) {
    state_->cpu_options["memory_limit"] = std::to_string(bytes);
    return *this;
}

SessionOptions& SessionOptions::set_memory_pattern(bool enabled) {
    state_->memory_pattern = enabled;
    return *this;
}

SessionOptions& SessionOptions::set_map_weights(bool enabled) {
    state_->reading.map_weights = enabled;
    return *this;
}

SessionOptions& SessionOptions::add_output(std::string_view name) {
    require(!name.empty(), "an output needs a name");
    state_->reading.extra_outputs.emplace_back(name);
    return *this;
}

SessionOptions& SessionOptions::add_initializer(std::string_view name, const Tensor& tensor) {
    require(tensor.device() == Device(), "initializer '{}' must lie in host memory", name);
    Value value = tensor;
    clean_truth_values(value);
    require(state_->reading.initializers.emplace(name, value.tensor()).second, "initializer '{}' is added twice", name);
    return *this;
}

SessionOptions& SessionOptions::add_external_data(std::string_view location, std::span<const std::byte> contents,
                                                  std::shared_ptr<const void> owner) {
    require(!location.empty(), "a file of external data needs a name");
    const std::filesystem::path normal = std::filesystem::path(location).lexically_normal();
    const bool is_new =
        state_->reading.data_sources.in_memory.emplace(normal, FileInMemory{contents, std::move(owner)}).second;
    require(is_new, "the external data '{}' is added twice", location);
    return *this;
}

SessionOptions& SessionOptions::add_provider(std::string_view name, const ProviderOptions& options) {
    const std::string provider = canonical_provider_name(name);
    ProviderOptions* merged = &state_->cpu_options;
    if (provider != kCpuProvider) {
        std::vector<ProviderRequest>& requests = state_->providers;
        const auto earlier = std::ranges::find(requests, provider, &ProviderRequest::name);
        merged =
            earlier != requests.end() ? &earlier->options : &requests.emplace_back(ProviderRequest{provider}).options;
    }
    for (const auto& [key, value] : options) {
        (*merged)[key] = value;
    }
    return *this;
}

ProviderOptions SessionOptions::provider_options(std::string_view name) const {
    const std::string provider = canonical_provider_name(name);
    if (provider == kCpuProvider) {
        return state_->cpu_options;
    }
    const auto request = std::ranges::find(state_->providers, provider, &ProviderRequest::name);
    return request != state_->providers.end() ? request->options : ProviderOptions();
}

SessionOptions& SessionOptions::set_config_entry(std::string_view key, std::string_view value) {
    add_config_entry(*state_, std::string(key), std::string(value));
    return *this;
}

std::optional<std::string> SessionOptions::config_entry(std::string_view key) const {
    const auto entry = state_->config.find(std::string(key));
    return entry != state_->config.end() ? std::optional(entry->second) : std::nullopt;
}

SessionOptions& SessionOptions::add_custom_operator(std::shared_ptr<const CustomOperator> op) {
    state_->reading.custom_operators.add(std::move(op));
    return *this;
}

SessionOptions& SessionOptions::add_custom_operator_library(const std::filesystem::path& path) {
    add_operators_of_library(path, state_->reading.custom_operators);
    return *this;
}

SessionOptions& SessionOptions::set_profile_path(const std::filesystem::path& path) {
    state_->profile_path = path;
    return *this;
}

SessionOptions& SessionOptions::set_log_level(LogLevel level) {
    state_->log_level = level;
    return *this;
}

SessionOptions& SessionOptions::set_log_id(std::string_view id) {
    state_->log_id = id;
    return *this;
}

SessionOptions& SessionOptions::set_log_callback(LogCallback callback) {
    state_->log_callback = std::move(callback);
    return *this;
}

SessionOptions& SessionOptions::set_log_verbosity(int verbosity) {
    require(verbosity >= 0, "the verbosity cannot be {}", verbosity);
    state_->log_verbosity = verbosity;
    return *this;
}

}  // namespace sardonyx
