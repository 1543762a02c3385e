#pragma once

#include <optional>

#include "graph/model.h"
#include "optimizer/optimizer.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

/// What a `SessionOptions` holds.
struct Settings {
    OptimizerOptions optimizer;
    NamedTensors initializers;
    int intra_op_threads = 0;
    bool memory_arena = true;
    bool memory_pattern = true;
    std::optional<LogLevel> log_level;
};

struct SessionOptions::State : Settings {};

}  // namespace sardonyx
