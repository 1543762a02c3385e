#include "runtime/execution/executor.h"

#include <algorithm>

#include "core/fail.h"

namespace sardonyx {

void Executor::run(const SizedPlan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                   const ExecutionContext& context) {
    const Allocation slab =
        context.memory_pattern && plan.slab_size() > 0 ? context.allocator.allocate(plan.slab_size()) : nullptr;
    buffers_.resize(plan.blocks().size());
    for (size_t index = 0; index < buffers_.size(); ++index) {
        switch (const SizedPlan::Block& block = plan.blocks()[index]; block.kind) {
            case Buffer::Kind::kConstant:
                buffers_[index] = as_address(block.constant);
                break;
            case Buffer::Kind::kInput:
                buffers_[index] = as_address(inputs[block.index].data());
                break;
            case Buffer::Kind::kOutput:
                buffers_[index] = as_address(outputs[block.index].mutable_data());
                break;
            case Buffer::Kind::kTemporary:
                buffers_[index] = slab != nullptr ? slab.get() + plan.slab_offsets()[index] : nullptr;
                break;
        }
    }
    addresses_.resize(plan.locations().size());
    if (context.memory_pattern) {
        find_addresses(plan, 0, addresses_.size());
    } else {
        allocations_.resize(buffers_.size());
        mentions_left_.resize(buffers_.size());
        std::ranges::transform(plan.plan()->buffers, mentions_left_.begin(), &Buffer::mentions);
    }
    try {
        run_steps(plan, context);
    } catch (...) {
        allocations_.clear();
        throw;
    }
}

void Executor::find_addresses(const SizedPlan& plan, size_t first_location, size_t end) {
    for (size_t index = first_location; index < end; ++index) {
        const auto [buffer, byte_offset] = plan.locations()[index];
        addresses_[index] =
            buffer != kNowhere && buffers_[buffer] != nullptr ? buffers_[buffer] + byte_offset : nullptr;
    }
}

void Executor::run_steps(const SizedPlan& plan, const ExecutionContext& context) {
    const std::span<const SizedPlan::Stage> stages = plan.stages();
    size_t next = 0;
    const auto run_up_to = [&](size_t end) {
        for (; next < end; ++next) {
            // A large model's weights push these lists out of every cache. A stage's addresses can be found only once
            // the stage itself has arrived, so that is asked for one turn earlier.
            if (next + 2 < stages.size()) {
                const size_t first_output = stages[next + 1].first_location + stages[next + 1].input_count;
                __builtin_prefetch(static_cast<const void*>(&addresses_[first_output]));
                __builtin_prefetch(&stages[next + 2].output_count);
            }
            run_step(plan, next, context);
        }
    };
    for (const Region& region : plan.regions()) {
        run_up_to(region.begin);
        board_.run(region, context.pool, [&](const Task& task) {
            for (const size_t step : task.steps) {
                run_step(plan, step, context);
            }
        });
        next = region.end;
    }
    run_up_to(stages.size());
}

void Executor::run_step(const SizedPlan& plan, size_t step, const ExecutionContext& context) {
    context.stop_if_asked();
    if (context.memory_pattern) {
        execute(plan, step, context);
    } else {
        run_in_own_buffers(plan, step, context);
    }
}

void Executor::run_in_own_buffers(const SizedPlan& plan, size_t step, const ExecutionContext& context) {
    const Step& planned = plan.plan()->steps[step];
    planned.for_each_buffer([&](size_t buffer, bool writes) {
        const bool is_temporary = plan.blocks()[buffer].kind == Buffer::Kind::kTemporary;
        if (writes && is_temporary && allocations_[buffer] == nullptr && plan.sizes()[buffer] > 0) {
            allocations_[buffer] = context.allocator.allocate(plan.sizes()[buffer]);
            buffers_[buffer] = allocations_[buffer].get();
        }
    });
    const SizedPlan::Stage& stage = plan.stages()[step];
    find_addresses(plan, stage.first_location, stage.first_location + stage.input_count + stage.output_count + 1);
    execute(plan, step, context);
    planned.for_each_buffer([&](size_t buffer, bool /*writes*/) {
        if (std::atomic_ref(mentions_left_[buffer]).fetch_sub(1) == 1) {
            allocations_[buffer].reset();
        }
    });
}

Operands Executor::operands_of(const SizedPlan::Stage& stage, ThreadPool& pool) {
    const std::span<const void* const> inputs(&addresses_[stage.first_location], stage.input_count);
    const std::span<void* const> outputs(&addresses_[stage.first_location + stage.input_count], stage.output_count);
    auto* const scratch = static_cast<std::byte*>(addresses_[stage.first_location + inputs.size() + outputs.size()]);
    return {inputs, outputs.front(), outputs, scratch, pool};
}

void Executor::execute(const SizedPlan& plan, size_t step, const ExecutionContext& context) {
    const SizedPlan::Stage& stage = plan.stages()[step];
    const auto start = context.observer != nullptr ? CallObserver::Clock::now() : CallObserver::Clock::time_point();
    try {
        stage.execute(operands_of(stage, context.pool));
    } catch (...) {
        if (!context.names_failed_step) {
            throw;
        }
        rethrow_with_context(plan.call(step).describe());
    }
    if (context.observer != nullptr) {
        context.observer->observe([&] { return plan.call(step); }, start, CallObserver::Clock::now());
    }
}

}  // namespace sardonyx
