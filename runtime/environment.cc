#include "sardonyx/environment.h"

#include <atomic>

namespace sardonyx {

struct Environment::State {
    std::atomic<LogLevel> log_level = LogLevel::kWarning;
};

Environment::Environment() : state_(std::make_shared<State>()) {}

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

std::string_view version() noexcept {
    return SARDONYX_VERSION;
}

}  // namespace sardonyx
