#pragma once

#include <optional>
#include <string>

#include "bindings/ort_api/environments.h"
#include "sardonyx/session_options.h"

namespace sardonyx::ort {

/// Our options, and those that the ABI settles only when a session is made.
struct Options : SessionOptions {
    std::optional<std::string> profile_prefix;
    std::optional<LogLevel> log_level;
    bool uses_global_threads = false;
};

}  // namespace sardonyx::ort
