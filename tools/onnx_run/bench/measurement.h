#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tools/onnx_run/session_flags.h"

namespace onnx_run {

/// How to load a session with runs.
struct Workload {
    int warmup = 3;
    int runs = 0;  ///< With 0, `seconds` decides.
    double seconds = 2;
    int callers = 1;
    std::string device;  ///< `cpu` or `cuda[:INDEX]`, where inputs and outputs stay. Empty for plain calls of `run`.

    void declare(Flags& flags);
};

struct Measurement {
    double first_run_ms = 0;
    std::vector<double> latencies_ms;  ///< In rising order, and never empty.
    double runs_per_second = 0;

    /// The least latency that this share of the runs did not exceed.
    [[nodiscard]] double percentile(double percent) const;
    [[nodiscard]] double mean() const;
};

/// `activity` names the work in the line of progress.
Measurement measure(const sardonyx::Session& session, const std::vector<sardonyx::NamedValue>& inputs,
                    const SessionFlags& flags, const Workload& workload, std::string_view activity);

}  // namespace onnx_run
