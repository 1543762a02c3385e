#include "tools/onnx_run/profile/trace.h"

#include <algorithm>
#include <map>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

std::string join_operands(const Json& operands) {
    std::string text;
    for (const Json& operand : *operands.as<Json::Array>()) {
        text += (text.empty() ? "" : ", ") + operand.text();
    }
    return text;
}

NodeEvent read_event(const Json& event) {
    const Json& arguments = event["args"];
    return {.node = arguments["node"].text(),
            .op = arguments["op"].text(),
            .provider = arguments["provider"].text(),
            .shapes = join_operands(arguments["inputs"]) + " → " + join_operands(arguments["outputs"]),
            .thread = static_cast<std::int64_t>(event["tid"].number()),
            .start_ms = event["ts"].number() / 1000,
            .duration_ms = event["dur"].number() / 1000,
            .operations = arguments["operations"].number(),
            .bytes = arguments["bytes"].number(),
            .live_bytes = arguments["live_bytes"].number()};
}

/// A node encloses those on its thread that ended before it and started after it.
TracedRun assemble_run(std::vector<NodeEvent> events, double start_ms, double duration_ms) {
    std::map<std::int64_t, std::vector<const NodeEvent*>> outermost;
    for (NodeEvent& event : events) {
        event.start_ms -= start_ms;
        event.own_ms = event.duration_ms;
        std::vector<const NodeEvent*>& earlier = outermost[event.thread];
        for (; !earlier.empty() && earlier.back()->start_ms >= event.start_ms; earlier.pop_back()) {
            event.own_ms = std::max(event.own_ms - earlier.back()->duration_ms, 0.0);
        }
        earlier.push_back(&event);
    }
    return {duration_ms, std::move(events)};
}

}  // namespace

double TracedRun::operations() const {
    double total = 0;
    for (const NodeEvent& event : events) {
        total += event.operations;
    }
    return total;
}

double TracedRun::peak_live_bytes() const {
    return events.empty() ? 0 : std::ranges::max_element(events, {}, &NodeEvent::live_bytes)->live_bytes;
}

std::string trace_runs(const sardonyx::Session& session, const std::vector<sardonyx::NamedValue>& inputs,
                       const SessionFlags& flags, int count) {
    sardonyx::diagnostics::start_trace(session);
    Progress progress;
    for (int run = 0; run < count; ++run) {
        progress.show("profiling", static_cast<double>(run) / count);
        std::ignore = session.run(inputs, {}, flags.run_options());
    }
    return sardonyx::diagnostics::take_trace(session);
}

std::vector<TracedRun> read_trace(std::string_view text) {
    const Json trace = std::move(Json::parse(text).front());
    std::vector<TracedRun> runs;
    std::vector<NodeEvent> events;
    for (const Json& event : *trace["traceEvents"].as<Json::Array>()) {
        if (event["cat"].text() == "node") {
            events.push_back(read_event(event));
        } else if (event["cat"].text() == "run") {
            runs.push_back(
                assemble_run(std::exchange(events, {}), event["ts"].number() / 1000, event["dur"].number() / 1000));
        }
    }
    if (runs.empty()) {
        refuse("one run has more nodes than a profile can hold");
    }
    return runs;
}

}  // namespace onnx_run
