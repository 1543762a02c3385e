#pragma once

#include <vector>

#include "runtime/planning/plan.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

/// The parts of a plan whose steps are to run concurrently on `pool`.
std::vector<Region> find_concurrent_regions(const Plan& plan, ExecutionMode mode, const ThreadPool& pool);

}  // namespace sardonyx
