#pragma once

#include <span>
#include <vector>

#include "runtime/execution/execution_context.h"
#include "runtime/execution/task_board.h"
#include "runtime/planning/sized_plan.h"

namespace sardonyx {

class DeviceContext;

/// Runs plans, one at a time. It keeps its tables from one run to the next, so that a warm run does not allocate them.
class Executor {
public:
    /// The tensors lie on the host, and the outputs have the planned types and shapes.
    void run(const SizedPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
             const ExecutionContext& context);

    /// The same for a plan on a device, where each tensor lies there or on the host. It returns when the work is done.
    void run_on(DeviceContext& device, const SizedPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                const ExecutionContext& context);

private:
    void find_addresses(const SizedPlan& plan, size_t first_location, size_t end);
    void run_steps(const SizedPlan& plan, const ExecutionContext& context);
    void run_step(const SizedPlan& plan, size_t step, const ExecutionContext& context);
    void run_in_own_buffers(const SizedPlan& plan, size_t step, const ExecutionContext& context);

    /// With `wait`, a stream finishes the step before this returns, so that its time and its error are the step's own.
    void execute(const SizedPlan& plan, size_t step, const ExecutionContext& context, Stream* stream, bool wait);

    void queue_on(Stream& stream, const SizedPlan& plan, std::byte* slab, const ExecutionContext& context,
                  bool step_by_step);

    std::vector<std::byte*> buffers_;
    std::vector<void*> addresses_;  // For each of the plan's locations.
    TaskBoard board_;

    // Used only without the memory pattern.
    std::vector<Allocation> allocations_;
    std::vector<int> mentions_left_;
};

}  // namespace sardonyx
