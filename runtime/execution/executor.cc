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

/// A large model's weights push its plan out of every cache between runs. A step's lists can be found only once the
/// step itself has arrived, so that is asked for one turn earlier.
///
/// It must be inlined, because GCC drops the call to a function that does nothing but fetch.
[[gnu::always_inline]] inline void fetch_ahead(const std::vector<Step>& steps, size_t current) {
    if (current + 2 < steps.size()) {
        const Step& next = steps[current + 1];
        for (const Location& input : next.inputs) {
            __builtin_prefetch(&input);
        }
        __builtin_prefetch(next.outputs.data());
        __builtin_prefetch(&steps[current + 2].execute);
        __builtin_prefetch(&steps[current + 2].scratch);
    }
}

void upload_inputs(Stream& stream, const Plan& plan, std::span<const Tensor> inputs, std::byte* slab) {
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.kind == Buffer::Kind::kInput && buffer.mentions > 0) {
            const Tensor& input = inputs[buffer.index];
            queue_copy(stream, input.data(), is_on_host(input), slab + buffer.slab_offset, false, buffer.size);
        }
    }
}

void download_outputs(Stream& stream, const Plan& plan, std::span<Tensor> outputs, const std::byte* slab) {
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.kind == Buffer::Kind::kOutput) {
            Tensor& output = outputs[buffer.index];
            queue_copy(stream, slab + buffer.slab_offset, false, output.mutable_data(), is_on_host(output),
                       buffer.size);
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

void Executor::run(const Plan& plan, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                   const ExecutionContext& context) {
    const Allocation slab =
        context.memory_pattern && plan.slab_size > 0 ? context.allocator.allocate(plan.slab_size) : nullptr;
    addresses_.clear();
    for (const Buffer& buffer : plan.buffers) {
        switch (buffer.kind) {
            case Buffer::Kind::kConstant:
                addresses_.push_back(as_address(plan.constants[buffer.index].data()));
                break;
            case Buffer::Kind::kInput:
                addresses_.push_back(as_address(inputs[buffer.index].data()));
                break;
            case Buffer::Kind::kOutput:
                addresses_.push_back(as_address(outputs[buffer.index].mutable_data()));
                break;
            case Buffer::Kind::kTemporary:
                addresses_.push_back(slab != nullptr ? slab.get() + buffer.slab_offset : nullptr);
                break;
        }
    }
    if (!context.memory_pattern) {
        allocations_.resize(plan.buffers.size());
        mentions_left_.resize(plan.buffers.size());
        std::ranges::transform(plan.buffers, mentions_left_.begin(), &Buffer::mentions);
    }
    try {
        run_steps(plan, context);
    } catch (...) {
        allocations_.clear();
        throw;
    }
}

/// Any runner may get any step, and a warm run must not allocate whichever does.
void Executor::make_room_in_runners(const Plan& plan) {
    for (const Region& region : plan.regions) {
        runners_.resize(std::max<size_t>(runners_.size(), region.runners));
    }
    for (Runner& runner : runners_) {
        runner.inputs.reserve(plan.most_operands);
        runner.outputs.reserve(plan.most_operands);
    }
}

void Executor::run_steps(const Plan& plan, const ExecutionContext& context) {
    size_t next = 0;
    make_room_in_runners(plan);
    const auto run_up_to = [&](size_t end) {
        for (; next < end; ++next) {
            fetch_ahead(plan.steps, next);
            run_step(plan, plan.steps[next], runners_.front(), context);
        }
    };
    for (const Region& region : plan.regions) {
        run_up_to(region.begin);
        board_.run(region, context.pool, [&](const Task& task, int runner) {
            for (const size_t step : task.steps) {
                run_step(plan, plan.steps[step], runners_[runner], context);
            }
        });
        next = region.end;
    }
    run_up_to(plan.steps.size());
}

void Executor::run_step(const Plan& plan, const Step& step, Runner& runner, const ExecutionContext& context) {
    context.stop_if_asked();
    if (!context.memory_pattern) {
        acquire_buffers(plan, step, context.allocator);
    }
    execute(step, runner, context, nullptr, false);
    if (!context.memory_pattern) {
        release_buffers(step);
    }
}

void Executor::acquire_buffers(const Plan& plan, const Step& step, Allocator& allocator) {
    step.for_each_buffer([&](size_t buffer, bool writes) {
        if (writes && plan.buffers[buffer].kind == Buffer::Kind::kTemporary && allocations_[buffer] == nullptr) {
            allocations_[buffer] = allocator.allocate(plan.buffers[buffer].size);
            addresses_[buffer] = allocations_[buffer].get();
        }
    });
}

void Executor::release_buffers(const Step& step) {
    step.for_each_buffer([&](size_t buffer, bool /*writes*/) {
        if (std::atomic_ref(mentions_left_[buffer]).fetch_sub(1) == 1) {
            allocations_[buffer].reset();
        }
    });
}

void Executor::execute(const Step& step, Runner& runner, const ExecutionContext& context, Stream* stream, bool wait) {
    runner.inputs.clear();
    for (const Location& input : step.inputs) {
        runner.inputs.push_back(address_of(input));
    }
    runner.outputs.clear();
    for (const Location& output : step.outputs) {
        runner.outputs.push_back(address_of(output));
    }
    const auto start = context.observer != nullptr ? CallObserver::Clock::now() : CallObserver::Clock::time_point();
    try {
        step.execute(
            {runner.inputs, runner.outputs.front(), runner.outputs, address_of(step.scratch), context.pool, stream});
        if (wait) {
            stream->synchronize();
        }
    } catch (...) {
        rethrow_with_context(step.call.describe());
    }
    if (context.observer != nullptr) {
        context.observer->observe(step.call, start, CallObserver::Clock::now());
    }
}

void Executor::run_on(DeviceContext& device, const Plan& plan, std::span<const Tensor> inputs,
                      std::span<Tensor> outputs, const ExecutionContext& context) {
    const Allocation slab = device.allocator().allocate(std::max<size_t>(plan.slab_size, 1));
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

void Executor::queue_on(Stream& stream, const Plan& plan, std::byte* slab, const ExecutionContext& context,
                        bool step_by_step) {
    const auto queue_steps = [&] {
        addresses_.clear();
        for (const Buffer& buffer : plan.buffers) {
            const bool is_constant = buffer.kind == Buffer::Kind::kConstant;
            addresses_.push_back(is_constant ? as_address(plan.constants[buffer.index].data())
                                             : slab + buffer.slab_offset);
        }
        for (const Step& step : plan.steps) {
            execute(step, runners_.front(), context, &stream, step_by_step);
        }
    };
    // Recording costs more than a run saves, so it waits until the same work comes a second time.
    const std::shared_ptr<Replay> replay = step_by_step ? nullptr : plan.replays->find({&stream, slab});
    if (replay == nullptr && !step_by_step) {
        plan.replays->insert({&stream, slab}, std::make_shared<Replay>());
    }
    if (replay != nullptr && !std::exchange(replay->was_attempted, true)) {
        replay->recording = stream.record(queue_steps);
    }
    if (replay != nullptr && replay->recording != nullptr) {
        replay->recording->replay();
    } else {
        queue_steps();
    }
}

std::byte* Executor::address_of(const Location& location) const {
    return location.buffer != Location::kNowhere ? addresses_[location.buffer] + location.byte_offset : nullptr;
}

}  // namespace sardonyx
