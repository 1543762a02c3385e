#include "runtime/execution/executor.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "runtime/placement/device_context.h"

namespace sardonyx {
namespace {

/// One table holds all addresses. No step writes to a constant or an input.
std::byte* as_address(const void* memory) {
    return static_cast<std::byte*>(const_cast<void*>(memory));
}

void upload_inputs(Stream& stream, const SizedPlan& plan, std::span<const Tensor> inputs, std::byte* slab) {
    for (size_t index = 0; index < plan.blocks().size(); ++index) {
        if (const Buffer& buffer = plan.plan()->buffers[index];
            buffer.kind == Buffer::Kind::kInput && buffer.mentions > 0) {
            const Tensor& input = inputs[buffer.index];
            queue_copy(stream, input.data(), is_on_host(input), slab + plan.slab_offsets()[index], false,
                       plan.sizes()[index]);
        }
    }
}

void download_outputs(Stream& stream, const SizedPlan& plan, std::span<Tensor> outputs, const std::byte* slab) {
    for (size_t index = 0; index < plan.blocks().size(); ++index) {
        if (const SizedPlan::Block& block = plan.blocks()[index]; block.kind == Buffer::Kind::kOutput) {
            Tensor& output = outputs[block.index];
            queue_copy(stream, slab + plan.slab_offsets()[index], false, output.mutable_data(), is_on_host(output),
                       plan.sizes()[index]);
        }
    }
}

/// Runs `queue` and waits for what it queued even if it throws, because the memory is about to be given back.
void queue_and_wait(Stream& stream, FunctionRef<void()> queue) {
    try {
        queue();
    } catch (...) {
        try {
            stream.synchronize();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
        }
        throw;
    }
    stream.synchronize();
}

}  // namespace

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
        execute(plan, step, context, nullptr, false);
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
    execute(plan, step, context, nullptr, false);
    planned.for_each_buffer([&](size_t buffer, bool /*writes*/) {
        if (std::atomic_ref(mentions_left_[buffer]).fetch_sub(1) == 1) {
            allocations_[buffer].reset();
        }
    });
}

void Executor::execute(const SizedPlan& plan, size_t step, const ExecutionContext& context, Stream* stream, bool wait) {
    const SizedPlan::Stage& stage = plan.stages()[step];
    const std::span<const void* const> inputs(&addresses_[stage.first_location], stage.input_count);
    const std::span<void* const> outputs(&addresses_[stage.first_location + stage.input_count], stage.output_count);
    auto* const scratch = static_cast<std::byte*>(addresses_[stage.first_location + inputs.size() + outputs.size()]);
    const auto start = context.observer != nullptr ? CallObserver::Clock::now() : CallObserver::Clock::time_point();
    try {
        stage.execute({inputs, outputs.front(), outputs, scratch, context.pool, stream});
        if (wait) {
            stream->synchronize();
        }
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

void Executor::run_on(DeviceContext& device, const SizedPlan& plan, std::span<const Tensor> inputs,
                      std::span<Tensor> outputs, const ExecutionContext& context) {
    const Allocation slab = device.allocator().allocate(std::max<size_t>(plan.slab_size(), 1));
    const DeviceContext::BorrowedStream slot = device.borrow_stream();
    Stream& stream = *slot->stream;
    const auto attempt = [&](bool step_by_step) {
        queue_and_wait(stream, [&] {
            upload_inputs(stream, plan, inputs, slab.get());
            queue_on(stream, plan, slab.get(), context, step_by_step);
            download_outputs(stream, plan, outputs, slab.get());
        });
    };
    const bool is_observed = context.observer != nullptr;
    try {
        attempt(is_observed);
    } catch (const Error& error) {
        // A device reports bad data only when it is waited for. Going through again finds the node.
        if (!is_observed && error.code() == ErrorCode::kInvalidArgument) {
            attempt(true);
        }
        throw;
    }
}

void Executor::queue_on(Stream& stream, const SizedPlan& plan, std::byte* slab, const ExecutionContext& context,
                        bool step_by_step) {
    const auto queue_steps = [&] {
        buffers_.clear();
        for (const SizedPlan::Block& block : plan.blocks()) {
            const bool is_constant = block.kind == Buffer::Kind::kConstant;
            buffers_.push_back(is_constant ? as_address(block.constant) : slab + plan.slab_offsets()[buffers_.size()]);
        }
        addresses_.resize(plan.locations().size());
        find_addresses(plan, 0, addresses_.size());
        for (size_t step = 0; step < plan.stages().size(); ++step) {
            execute(plan, step, context, &stream, step_by_step);
        }
    };
    if (step_by_step) {
        queue_steps();
    } else {
        const std::array<std::uint64_t, 2> identity{plan.version(), reinterpret_cast<std::uintptr_t>(slab)};
        stream.submit({plan.plan().get(), identity}, queue_steps);
    }
}

}  // namespace sardonyx
