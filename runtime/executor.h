#pragma once

#include <optional>
#include <span>
#include <vector>

#include "allocators/allocator.h"
#include "runtime/plan.h"

namespace sardonyx {

/// Is told of each step as it runs, to time it.
class StepObserver {
public:
    virtual ~StepObserver() = default;
    virtual void before(const Step& step) = 0;
    virtual void after(const Step& step) = 0;
};

struct ExecutionContext {
    ThreadPool& pool;
    Allocator& allocator;
    bool memory_pattern = true;
    StepObserver* observer = nullptr;
};

/// Runs plans, one at a time. It keeps its tables from one run to the next, so that a warm run does not allocate them.
class Executor {
public:
    /// Appends the plan's outputs, which are new tensors, to `outputs`.
    void run(const Plan& plan, std::span<const void* const> inputs, const ExecutionContext& context,
             std::vector<Tensor>& outputs);

private:
    void run_step(const Plan& plan, const Step& step, const ExecutionContext& context);
    [[nodiscard]] std::byte* address_of(const Location& location) const;

    std::vector<std::byte*> addresses_;
    std::vector<Allocation> allocations_;  // Used only without the memory pattern.
    std::vector<const void*> step_inputs_;
    std::vector<void*> step_outputs_;
};

}  // namespace sardonyx
