#include "sardonyx/session_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"
#include "runtime/settings.h"

namespace sardonyx {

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

SessionOptions& SessionOptions::set_intra_op_threads(int count) {
    constexpr int kMaxThreads = 4096;
    require(count >= 0 && count <= kMaxThreads, "the number of threads must be from 0 to {}, not {}", kMaxThreads,
            count);
    state_->intra_op_threads = count;
    return *this;
}

SessionOptions& SessionOptions::set_memory_arena(bool enabled) {
    state_->memory_arena = enabled;
    return *this;
}

SessionOptions& SessionOptions::set_memory_pattern(bool enabled) {
    state_->memory_pattern = enabled;
    return *this;
}

SessionOptions& SessionOptions::add_initializer(std::string_view name, const Tensor& tensor) {
    require(state_->initializers.emplace(name, tensor).second, "initializer '{}' is added twice", name);
    return *this;
}

SessionOptions& SessionOptions::set_log_level(LogLevel level) {
    state_->log_level = level;
    return *this;
}

}  // namespace sardonyx
