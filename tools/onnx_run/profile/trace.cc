#include "tools/onnx_run/profile/trace.h"

#include <algorithm>
#include <map>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/json.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

std::string join_operands(const Json& operands) {
    std::string text;
    for (const Json& operand : operands) {
        text += (text.empty() ? "" : ", ") + operand.get<std::string>();
    }
    return text;
}

NodeEvent read_event(const Json& event) {
    const Json& arguments = event.at("args");
    const std::string inputs = join_operands(arguments.at("inputs"));
    return {.node = arguments.at("node").get<std::string>(),
            .op = arguments.at("op").get<std::string>(),
            .provider = arguments.at("provider").get<std::string>(),
            .shapes = inputs + " → " + join_operands(arguments.at("outputs")),
            .type = inputs.substr(0, inputs.find('[')),
            .thread = event.at("tid").get<std::int64_t>(),
            .start_ms = event.at("ts").get<double>() / 1000,
            .duration_ms = event.at("dur").get<double>() / 1000,
            .saving_ms = arguments.value("rehearsed_saving", 0.0) / 1000,
            .operations = arguments.at("operations").get<double>(),
            .bytes = arguments.at("bytes").get<double>(),
            .live_bytes = arguments.at("live_bytes").get<double>()};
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
    const Json trace = Json::parse(text);
    std::vector<TracedRun> runs;
    std::vector<NodeEvent> events;
    for (const Json& event : trace.at("traceEvents")) {
        const std::string category = event.value("cat", "");
        if (category == "node") {
            events.push_back(read_event(event));
        } else if (category == "run") {
            runs.push_back(assemble_run(std::exchange(events, {}), event.at("ts").get<double>() / 1000,
                                        event.at("dur").get<double>() / 1000));
        }
    }
    if (runs.empty()) {
        refuse("one run has more nodes than a profile can hold");
    }
    return runs;
}

}  // namespace onnx_run
