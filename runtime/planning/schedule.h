#pragma once

#include <vector>

#include "graph/work.h"
#include "runtime/planning/plan.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

/// A chain of steps that one thread runs in order.
struct Task {
    std::vector<size_t> steps;
    std::vector<size_t> successors;  ///< In rising order.
    int predecessor_count = 0;
};

/// The steps from `begin` up to `end`, which run concurrently as far as their dependencies allow. All steps before them
/// have finished by then, and all later ones wait.
struct Region {
    size_t begin;
    size_t end;

    /// The one with the longest path to the end comes first, so each precedes its successors.
    std::vector<Task> tasks;
    int runners;
};

/// The parts of a plan that should run concurrently on this pool.
std::vector<Region> find_concurrent_regions(const Plan& plan, FunctionRef<Work(size_t step)> work_of,
                                            ExecutionMode mode, const ThreadPool& pool);

}  // namespace sardonyx
