#include "runtime/executor.h"

#include "core/fail.h"

namespace sardonyx {
namespace {

/// One table holds all addresses. No step writes to a constant or an input.
std::byte* as_address(const void* memory) {
    return static_cast<std::byte*>(const_cast<void*>(memory));
}

}  // namespace

void Executor::run(const Plan& plan, std::span<const void* const> inputs, const ExecutionContext& context,
                   std::vector<Tensor>& outputs) {
    const size_t first_output = outputs.size();
    for (const Geometry& output : plan.outputs) {
        outputs.push_back(Tensor::uninitialized(output.type, output.shape));
    }
    const Allocation slab =
        context.memory_pattern && plan.slab_size > 0 ? context.allocator.allocate(plan.slab_size) : nullptr;
    allocations_.resize(context.memory_pattern ? 0 : plan.buffers.size());

    addresses_.clear();
    for (const Buffer& buffer : plan.buffers) {
        switch (buffer.kind) {
            case Buffer::Kind::kConstant:
                addresses_.push_back(as_address(plan.constants[buffer.index].data()));
                break;
            case Buffer::Kind::kInput:
                addresses_.push_back(as_address(inputs[buffer.index]));
                break;
            case Buffer::Kind::kOutput:
                addresses_.push_back(as_address(outputs[first_output + buffer.index].mutable_data()));
                break;
            case Buffer::Kind::kTemporary:
                addresses_.push_back(slab != nullptr ? slab.get() + buffer.slab_offset : nullptr);
                break;
        }
    }

    for (const Step& step : plan.steps) {
        try {
            run_step(plan, step, context);
        } catch (...) {
            allocations_.clear();
            rethrow_with_context(step.description);
        }
    }
}

void Executor::run_step(const Plan& plan, const Step& step, const ExecutionContext& context) {
    if (!context.memory_pattern) {
        for (const size_t buffer : step.acquired) {
            allocations_[buffer] = context.allocator.allocate(plan.buffers[buffer].size);
            addresses_[buffer] = allocations_[buffer].get();
        }
    }
    step_inputs_.clear();
    for (const Location& input : step.inputs) {
        step_inputs_.push_back(address_of(input));
    }
    step_outputs_.clear();
    for (const Location& output : step.outputs) {
        step_outputs_.push_back(address_of(output));
    }

    if (context.observer != nullptr) {
        context.observer->before(step);
    }
    step.execute({step_inputs_, step_outputs_.front(), step_outputs_, address_of(step.scratch), context.pool});
    if (context.observer != nullptr) {
        context.observer->after(step);
    }

    if (!context.memory_pattern) {
        for (const size_t buffer : step.released) {
            allocations_[buffer].reset();
        }
    }
}

std::byte* Executor::address_of(const Location& location) const {
    return location.buffer != Location::kNowhere ? addresses_[location.buffer] + location.byte_offset : nullptr;
}

}  // namespace sardonyx
