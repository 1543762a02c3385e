#pragma once

#include <span>
#include <vector>

#include "graph/ops/eager/sequence_forecast.h"
#include "runtime/execution/program.h"

// What a subgraph would give, told by its shape functions without running it. A loop that never runs has no other way
// to learn the width of its rows.

namespace sardonyx {

/// The shape of a tensor and, if it is short, its elements. For a sequence, those of its members.
Forecast observe(const Value& value);

/// What an iteration of a Scan sees of a scanned input.
Forecast without_axis(const Facts& scanned, int64_t axis);

/// The facts of the outputs. Their sizes are constant or unknown.
std::vector<Forecast> forecast(const Program& program, std::span<const Forecast> inputs, ThreadPool& pool);

}  // namespace sardonyx
