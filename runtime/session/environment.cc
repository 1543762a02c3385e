#include "sardonyx/environment.h"

#include "core/fail.h"
#include "runtime/session/environment_state.h"
#include "runtime/session/thread_counts.h"

namespace sardonyx {

struct EnvironmentOptions::State {
    bool has_threads = false;
    int intra_op_threads = 0;
    int inter_op_threads = 0;
    std::chrono::microseconds spin = ThreadPool::kUsualSpin;
    std::optional<MemorySettings> arena;
    Logger logger;
};

EnvironmentOptions::EnvironmentOptions() : state_(std::make_unique<State>()) {}

EnvironmentOptions::EnvironmentOptions(const EnvironmentOptions& other)
    : state_(std::make_unique<State>(*other.state_)) {}

EnvironmentOptions& EnvironmentOptions::operator=(const EnvironmentOptions& other) {
    if (this != &other) {
        *state_ = *other.state_;
    }
    return *this;
}

EnvironmentOptions::~EnvironmentOptions() = default;

EnvironmentOptions& EnvironmentOptions::set_global_threads(int intra_op, int inter_op) {
    checked_thread_count(inter_op);
    state_->intra_op_threads = checked_thread_count(intra_op);
    state_->inter_op_threads = inter_op;
    state_->has_threads = true;
    return *this;
}

EnvironmentOptions& EnvironmentOptions::set_spin_duration(std::chrono::microseconds duration) {
    require(duration.count() >= 0 && duration <= kLongestSpin, "spinning must last from 0 to {} microseconds, not {}",
            kLongestSpin.count(), duration.count());
    state_->spin = duration;
    return *this;
}

EnvironmentOptions& EnvironmentOptions::set_shared_arena(std::size_t limit) {
    state_->arena = {.limit = limit};
    return *this;
}

EnvironmentOptions& EnvironmentOptions::set_log_level(LogLevel level) {
    state_->logger.threshold = level;
    return *this;
}

EnvironmentOptions& EnvironmentOptions::set_log_id(std::string_view id) {
    state_->logger.id = id;
    return *this;
}

EnvironmentOptions& EnvironmentOptions::set_log_callback(LogCallback callback) {
    state_->logger.callback = std::move(callback);
    return *this;
}

Environment::Environment() : state_(std::make_shared<State>()) {}

Environment::Environment(const EnvironmentOptions& options) : Environment() {
    const EnvironmentOptions::State& wanted = *options.state_;
    state_->log_level = wanted.logger.threshold;
    state_->log_id = wanted.logger.id;
    state_->log_callback = wanted.logger.callback;
    if (wanted.has_threads) {
        state_->shared.pool = make_thread_pool(wanted.intra_op_threads, wanted.inter_op_threads, wanted.spin);
    }
    if (wanted.arena) {
        state_->shared.arena = make_working_memory(*wanted.arena);
    }
}

Environment Environment::default_environment() {
    // Never destroyed, so that it outlives every static object that uses it.
    static const Environment& shared = *new Environment();
    return shared;
}

void Environment::set_log_level(LogLevel level) {
    state_->log_level = level;
}

LogLevel Environment::log_level() const {
    return state_->log_level;
}

void Environment::release_memory() const {
    if (state_->shared.arena != nullptr) {
        state_->shared.arena->release_unused();
    }
}

std::string_view version() noexcept {
    return SARDONYX_VERSION;
}

}  // namespace sardonyx
