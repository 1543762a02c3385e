#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/onnx_run/session_flags.h"

namespace onnx_run {

/// One call of a node, as a profile has it.
struct NodeEvent {
    std::string node;
    std::string op;
    std::string provider;
    std::string shapes;
    std::string type;  ///< Of the elements of its first input.
    std::int64_t thread = 0;
    double start_ms = 0;  ///< From the start of its run.
    double duration_ms = 0;
    double own_ms = 0;     ///< Without the nodes of its subgraphs.
    double saving_ms = 0;  ///< In a rehearsal, how much of that the threads would have taken off.
    double operations = 0;
    double bytes = 0;
    double live_bytes = 0;
};

struct TracedRun {
    double duration_ms = 0;
    std::vector<NodeEvent> events;  ///< In the order in which they ended.

    [[nodiscard]] double operations() const;
    [[nodiscard]] double peak_live_bytes() const;
};

/// Profiles `count` runs of a session that is not profiling yet, and gives the Chrome trace.
std::string trace_runs(const sardonyx::Session& session, const std::vector<sardonyx::NamedValue>& inputs,
                       const SessionFlags& flags, int count);

/// There is at least one run in the result.
std::vector<TracedRun> read_trace(std::string_view text);

}  // namespace onnx_run
