#pragma once

#include <vector>

#include "tools/onnx_run/profile/trace.h"
#include "tools/onnx_run/report.h"

namespace onnx_run {

/// Says how evenly the steps of rehearsed runs split over `threads`, and lists the `top` that lose the most.
void report_balance(const std::vector<TracedRun>& runs, int threads, int top, Report& report);

}  // namespace onnx_run
