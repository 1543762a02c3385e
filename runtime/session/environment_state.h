#pragma once

#include <atomic>

#include "runtime/session/settings.h"
#include "sardonyx/environment.h"

namespace sardonyx {

struct Environment::State {
    std::atomic<LogLevel> log_level = LogLevel::kWarning;
    std::string log_id;
    LogCallback log_callback;
    SharedResources shared;

    /// A session's logger, with the environment's defaults where its settings are silent.
    [[nodiscard]] Logger logger_for(const Settings& settings) const {
        return {.threshold = settings.log_level.value_or(log_level),
                .verbosity = settings.log_verbosity,
                .id = settings.log_id.value_or(log_id),
                .callback = settings.log_callback ? settings.log_callback : log_callback};
    }
};

}  // namespace sardonyx
