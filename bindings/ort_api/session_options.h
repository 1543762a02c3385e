#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bindings/ort_api/environments.h"
#include "sardonyx/session_options.h"

namespace sardonyx::ort {

struct CustomDomain;

/// Our options, and those that the ABI settles only when a session is made.
struct Options : SessionOptions {
    std::optional<std::string> profile_prefix;
    std::optional<LogLevel> log_level;
    bool uses_global_threads = false;
    bool uses_memory_pattern = true;
    bool is_parallel = false;

    /// They belong to the client, who may add operators to them until it makes a session.
    std::vector<const CustomDomain*> custom_domains;
};

}  // namespace sardonyx::ort
