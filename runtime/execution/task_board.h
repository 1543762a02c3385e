#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "runtime/planning/schedule.h"

namespace sardonyx {

/// Hands the tasks of a region to runners as they become ready, the most urgent first. It keeps its tables from one run
/// to the next.
class TaskBoard {
public:
    /// Returns when all tasks are done. After a failure no more of them start, and the first error reaches the caller.
    void run(const Region& region, ThreadPool& pool, FunctionRef<void(const Task&)> run_task);

private:
    /// The first ready task that comes before `limit`.
    [[nodiscard]] std::optional<size_t> first_ready(size_t limit);
    std::optional<size_t> claim(size_t limit);
    void publish(size_t task);

    /// Returns the task that the same runner should go on with, if any is ready.
    std::optional<size_t> finish(const Task& task);

    void work(const Region& region, ThreadPool& pool, FunctionRef<void(const Task&)> run_task);

    // Runners reach these two through `std::atomic_ref`.
    std::vector<int> unfinished_predecessors_;
    std::vector<std::uint64_t> ready_bits_;

    std::atomic<size_t> unfinished_tasks_ = 0;
    std::atomic<bool> has_failed_ = false;
};

}  // namespace sardonyx
