#pragma once

#include <span>
#include <vector>

#include "runtime/execution/execution_context.h"
#include "runtime/execution/task_board.h"
#include "runtime/planning/sized_plan.h"

namespace sardonyx {

class DeviceQueue;

/// Runs plans, one at a time. It keeps its tables from one run to the next, so that a warm run does not allocate them.
class Executor {
public:
    /// The tensors lie on the host, and the outputs have the planned types and shapes.
    void run(const SizedPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
             const ExecutionContext& context);

    /// The same for a plan on a device, where each tensor lies there or on the host. It only queues the work.
    void run_on(DeviceQueue& queue, const SizedPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                const ExecutionContext& context);

private:
    void find_addresses(const SizedPlan& plan, size_t first_location, size_t end);
    void run_steps(const SizedPlan& plan, const ExecutionContext& context);
    void run_step(const SizedPlan& plan, size_t step, const ExecutionContext& context);
    void run_in_own_buffers(const SizedPlan& plan, size_t step, const ExecutionContext& context);
    void execute(const SizedPlan& plan, size_t step, const ExecutionContext& context);
    Operands operands_of(const SizedPlan::Stage& stage, ThreadPool& pool);

    void place_on_device(DeviceQueue& queue, const SizedPlan& plan, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs);
    void take_slab(DeviceQueue& queue, const SizedPlan& plan);
    void find_device_addresses(const SizedPlan& plan);
    void queue_steps(DeviceQueue& queue, Stream& stream, const SizedPlan& plan, const ExecutionContext& context);
    void queue_step(Stream& stream, const SizedPlan& plan, size_t step, const ExecutionContext& context);

    /// One table holds all addresses. No step writes to a constant or an input.
    static std::byte* as_address(const void* memory) { return static_cast<std::byte*>(const_cast<void*>(memory)); }

    std::vector<std::byte*> buffers_;
    std::vector<void*> addresses_;  // For each of the plan's locations.
    TaskBoard board_;

    // Used only without the memory pattern.
    std::vector<Allocation> allocations_;
    std::vector<int> mentions_left_;

    // Used only on a device.
    std::shared_ptr<const SlabLayout> layout_;
    std::span<std::byte> slab_;
    std::vector<size_t> staged_;  // The inputs and outputs that are copied through the slab.
    std::vector<std::uint64_t> identity_;
};

}  // namespace sardonyx
