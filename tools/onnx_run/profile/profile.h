#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/profile/trace.h"

namespace onnx_run {

struct MachineLimits {
    double flops = 0;
    double bytes_per_second = 0;
    std::optional<sardonyx::DeviceLimits> gpu;  ///< For the nodes that ran on it, in place of those two.
};

/// What a node, or all nodes of one operator, cost in one run.
struct Cost {
    std::string node;  ///< Empty for an operator.
    std::string op;
    std::string provider;
    std::string shapes;
    int calls = 0;
    double ms = 0;  ///< The median over the runs.
    double operations = 0;
    double bytes = 0;
    double computing_ms = 0;  ///< What the operations take at the peak for their type.

    /// The time that the machine's arithmetic or its memory needs at the least. Nothing if that is not known.
    std::optional<double> floor_ms;
    bool is_bound_by_memory = false;

    /// Above 1 for data that is in a cache, or a method that saves arithmetic.
    [[nodiscard]] std::optional<double> share_of_limit() const;

    /// Written as `85% of arithmetic` or `40% of memory`. Empty if it is not known.
    [[nodiscard]] std::string describe_share_of_limit() const;
};

struct Profile {
    std::size_t run_count = 0;
    TracedRun median_run;
    MachineLimits limits;
    std::vector<Cost> nodes;      ///< The slowest first.
    std::vector<Cost> operators;  ///< The same.
    double total_ms = 0;          ///< Of all nodes.

    static Profile summarize(const std::vector<TracedRun>& runs, const MachineLimits& limits);

    [[nodiscard]] double share_of_time(const Cost& cost) const { return total_ms > 0 ? cost.ms / total_ms : 0; }

    /// A sentence on the machine's limits.
    [[nodiscard]] std::string describe_limits() const;
};

}  // namespace onnx_run
