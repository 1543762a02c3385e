// A plan on a device. A tensor that lies there is used where it is. Others are staged behind the temporary buffers:
//
//     | temporary buffers | constants that follow from the sizes | staged inputs and outputs |

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "runtime/execution/device_work.h"
#include "runtime/execution/executor.h"

namespace sardonyx {
namespace {

std::uintptr_t word_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

/// Kernels may take it that every buffer is aligned.
bool is_usable_in_place(const Tensor& tensor) {
    return !is_on_host(tensor) && word_of(tensor.data()) % kAlignment == 0;
}

}  // namespace

void Executor::run_on(DeviceQueue& queue, const SizedPlan& plan, std::span<const Tensor> inputs,
                      std::span<Tensor> outputs, const ExecutionContext& context) {
    place_on_device(queue, plan, inputs, outputs);
    queue.keep(plan.plan());
    for (const std::span<const Tensor> tensors : {inputs, std::span<const Tensor>(outputs)}) {
        for (const Tensor& tensor : tensors) {
            queue.keep(tensor);
        }
    }
    Stream& stream = queue.stream();
    if (const std::optional<Tensor>& constants = plan.computed_constants()) {
        queue.keep(*constants);
        stream.upload(constants->data(), slab_.data() + layout_->size, constants->byte_size());
    }
    for (const size_t buffer : staged_) {
        if (const SizedPlan::Block& block = plan.blocks()[buffer]; block.kind == Buffer::Kind::kInput) {
            const Tensor& input = inputs[block.index];
            queue_copy(stream, input.data(), is_on_host(input), buffers_[buffer], false, plan.sizes()[buffer]);
        }
    }
    queue_steps(queue, stream, plan, context);
    for (const size_t buffer : staged_) {
        if (const SizedPlan::Block& block = plan.blocks()[buffer]; block.kind == Buffer::Kind::kOutput) {
            Tensor& output = outputs[block.index];
            queue_copy(stream, buffers_[buffer], false, output.mutable_data(), is_on_host(output),
                       plan.sizes()[buffer]);
        }
    }
}

void Executor::place_on_device(DeviceQueue& queue, const SizedPlan& plan, std::span<const Tensor> inputs,
                               std::span<Tensor> outputs) {
    const std::span<const SizedPlan::Block> blocks = plan.blocks();
    buffers_.assign(blocks.size(), nullptr);
    staged_.clear();
    identity_.assign(1, plan.version());
    for (size_t index = 0; index < blocks.size(); ++index) {
        const auto [kind, position, constant] = blocks[index];
        const bool is_input = kind == Buffer::Kind::kInput && plan.plan()->buffers[index].mentions > 0;
        if (!is_input && kind != Buffer::Kind::kOutput) {
            continue;
        }
        if (const Tensor& tensor = is_input ? inputs[position] : outputs[position]; is_usable_in_place(tensor)) {
            buffers_[index] = as_address(is_input ? tensor.data() : outputs[position].mutable_data());
        } else {
            staged_.push_back(index);
        }
        identity_.push_back(word_of(buffers_[index]));
    }

    layout_ = plan.layout();
    try {
        take_slab(queue, plan);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::kOutOfMemory || std::ranges::equal(layout_->rooms, plan.sizes())) {
            throw;
        }
        // Room for other sizes must not fail a run that would fit.
        layout_ = plan.plan()->layouts.for_sizes(*plan.plan(), plan.sizes(), /*keeps_room=*/false);
        take_slab(queue, plan);
        identity_.insert(identity_.end(), layout_->offsets.begin(), layout_->offsets.end());
    }
    identity_.push_back(word_of(slab_.data()));
}

void Executor::take_slab(DeviceQueue& queue, const SizedPlan& plan) {
    const size_t first_staged =
        layout_->size + (plan.computed_constants() ? plan.computed_constants()->byte_size() : 0);
    size_t size = first_staged;
    for (const size_t buffer : staged_) {
        size = checked_add(size, aligned_size(layout_->rooms[buffer]));
    }
    slab_ = queue.slab(size).first(size);
    std::byte* next = slab_.data() + first_staged;
    for (const size_t buffer : staged_) {
        buffers_[buffer] = next;
        next += aligned_size(layout_->rooms[buffer]);
    }
}

void Executor::queue_steps(DeviceQueue& queue, Stream& stream, const SizedPlan& plan, const ExecutionContext& context) {
    const size_t count = plan.stages().size();
    if (context.waits_for_each_step) {
        find_device_addresses(plan);
        for (size_t step = 0; step < count; ++step) {
            queue_step(stream, plan, step, context);
        }
    } else if (context.observer != nullptr) {
        find_device_addresses(plan);
        std::vector<Interval> intervals(count);
        queue.await([&] { stream.time(intervals, [&](size_t step) { queue_step(stream, plan, step, context); }); });
        for (size_t step = 0; step < count; ++step) {
            context.observer->observe([&] { return plan.call(step); }, intervals[step].start, intervals[step].end);
        }
    } else {
        stream.submit({plan.plan().get(), identity_}, [&] {
            find_device_addresses(plan);
            for (size_t step = 0; step < count; ++step) {
                queue_step(stream, plan, step, context);
            }
        });
    }
}

void Executor::find_device_addresses(const SizedPlan& plan) {
    for (size_t index = 0; index < buffers_.size(); ++index) {
        const SizedPlan::Block& block = plan.blocks()[index];
        if (block.kind == Buffer::Kind::kConstant && block.constant != nullptr) {
            buffers_[index] = as_address(block.constant);
        } else if (block.kind == Buffer::Kind::kConstant) {
            buffers_[index] = slab_.data() + layout_->size + plan.slab_offsets()[index];
        } else if (block.kind == Buffer::Kind::kTemporary) {
            buffers_[index] = slab_.data() + layout_->offsets[index];
        }
    }
    addresses_.resize(plan.locations().size());
    find_addresses(plan, 0, addresses_.size());
}

void Executor::queue_step(Stream& stream, const SizedPlan& plan, size_t step, const ExecutionContext& context) {
    const SizedPlan::Stage& stage = plan.stages()[step];
    Operands operands = operands_of(stage, context.pool);
    operands.stream = &stream;
    operands.readable = slab_;
    // An output always fills its buffer from the start.
    const size_t buffer = plan.locations()[stage.first_location + stage.input_count].buffer;
    if (word_of(operands.output) - word_of(slab_.data()) < slab_.size()) {
        operands.writable = {buffers_[buffer], layout_->rooms[buffer]};
    }
    try {
        stage.execute(operands);
        if (context.waits_for_each_step) {
            stream.synchronize();
        }
    } catch (...) {
        rethrow_with_context(plan.call(step).describe());
    }
}

}  // namespace sardonyx
