#pragma once

#include <span>
#include <vector>

#include "core/memory/aligned_memory.h"
#include "runtime/execution/execution_context.h"
#include "runtime/execution/task_board.h"
#include "runtime/planning/plan.h"

namespace sardonyx {

class DeviceContext;

/// Runs plans, one at a time. It keeps its tables from one run to the next, so that a warm run does not allocate them.
class Executor {
public:
    /// The tensors lie on the host, and the outputs have the planned types and shapes.
    void run(const Plan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
             const ExecutionContext& context);

    /// The same for a plan on a device, where each tensor lies there or on the host. It returns when the work is done.
    void run_on(DeviceContext& device, const Plan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                const ExecutionContext& context);

private:
    /// The operands of the step that one thread is running.
    struct alignas(kAlignment) Runner {
        std::vector<const void*> inputs;
        std::vector<void*> outputs;
    };

    void make_room_in_runners(const Plan& plan);
    void run_steps(const Plan& plan, const ExecutionContext& context);
    void run_step(const Plan& plan, const Step& step, Runner& runner, const ExecutionContext& context);
    void acquire_buffers(const Plan& plan, const Step& step, Allocator& allocator);
    void release_buffers(const Step& step);

    /// With `wait`, a stream finishes the step before this returns, so that its time and its error are the step's own.
    void execute(const Step& step, Runner& runner, const ExecutionContext& context, Stream* stream, bool wait);

    void queue_on(Stream& stream, const Plan& plan, std::byte* slab, const ExecutionContext& context,
                  bool step_by_step);

    [[nodiscard]] std::byte* address_of(const Location& location) const;

    std::vector<std::byte*> addresses_;
    std::vector<Runner> runners_ = std::vector<Runner>(1);
    TaskBoard board_;

    // Used only without the memory pattern.
    std::vector<Allocation> allocations_;
    std::vector<int> mentions_left_;
};

}  // namespace sardonyx
