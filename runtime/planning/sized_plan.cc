#include "runtime/planning/sized_plan.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <utility>

#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "runtime/placement/device_context.h"
#include "runtime/planning/sized_step.h"

namespace sardonyx {

SizedPlan::SizedPlan(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)), sizes_(plan_->buffers.size()), slab_offsets_(plan_->buffers.size()) {
    stages_.reserve(plan_->steps.size());
    for (const Step& step : plan_->steps) {
        stages_.push_back({nullptr, locations_.size(), static_cast<std::uint32_t>(step.inputs.size()),
                           static_cast<std::uint32_t>(step.outputs.size())});
        locations_.resize(locations_.size() + step.inputs.size() + step.outputs.size());
        locations_.push_back({step.scratch, 0});
    }
    blocks_.reserve(plan_->buffers.size());
    for (const Buffer& buffer : plan_->buffers) {
        blocks_.push_back({buffer.kind, buffer.index, nullptr});
    }
    for (const Constant& constant : plan_->constants) {
        constants_.push_back(constant.tensor);
    }
    for (const auto& [operand, extended_input] : plan_->outputs) {
        outputs_.push_back({.type = operand.type, .extended_input = extended_input});
    }
}

bool SizedPlan::resize(std::span<const int64_t> values, int threads, std::span<Routine> prepared) {
    const SymbolSet changed = is_new_ ? 0 : plan_->sizes.differences(values_, values);
    values_.assign(values.begin(), values.end());
    live_bytes_.clear();
    static std::atomic<std::uint64_t> last_version;
    version_ = ++last_version;
    for (size_t turn = 0; turn < (is_new_ ? blocks_.size() : plan_->varying_buffers.size()); ++turn) {
        resize_buffer(is_new_ ? turn : plan_->varying_buffers[turn]);
    }
    for (size_t turn = 0; turn < (is_new_ ? stages_.size() : plan_->varying_steps.size()); ++turn) {
        const size_t index = is_new_ ? turn : plan_->varying_steps[turn];
        const bool is_stale = is_new_ || (plan_->steps[index].symbols & changed) != 0;
        if (is_stale && !resize_step(index, threads, prepared.empty() ? nullptr : &prepared[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
        const Operand& operand = plan_->outputs[index].operand;
        outputs_[index].shape = shape_of(*plan_, operand, values_);
        if (operand.constant != kNowhere) {
            outputs_[index].constant = tensor_of(plan_->constants[operand.constant], values_);
        }
    }
    is_new_ = false;
    return true;
}

void SizedPlan::set_size(size_t buffer, size_t size) {
    if (size != sizes_[buffer] && blocks_[buffer].kind == Buffer::Kind::kTemporary) {
        total_size_ += size - sizes_[buffer];
        is_placed_ = false;
    }
    sizes_[buffer] = size;
}

void SizedPlan::resize_buffer(size_t index) {
    const Buffer& buffer = plan_->buffers[index];
    if (buffer.kind != Buffer::Kind::kConstant) {
        set_size(index, static_cast<size_t>(value_of(buffer.size, values_)));
        return;
    }
    const Constant& constant = plan_->constants[buffer.index];
    Tensor& tensor = constants_[buffer.index];
    tensor = constant.resident ? *constant.resident : tensor_of(constant, values_);
    blocks_[index].constant = plan_->device == nullptr || constant.resident ? tensor.data() : nullptr;
}

bool SizedPlan::resize_step(size_t index, int threads, Routine* prepared) {
    const Step& step = plan_->steps[index];
    SizedStep sized(*plan_, step, values_);
    Routine routine;
    try {
        const bool has_own_kernel = step.copied != nullptr || step.kernel == &step.instruction->kernel;
        if (prepared == nullptr && sized.is_accepted() != has_own_kernel) {
            return false;
        }
        routine = prepared != nullptr ? std::move(*prepared) : sized.prepare(threads, geometries_);
    } catch (...) {
        rethrow_with_context(sized.call().describe());
    }
    const bool may_overwrite =
        !step.overwritten_input || std::ranges::count(routine.overwritable_inputs, *step.overwritten_input) > 0;
    if (!may_overwrite || routine.extended_input != step.extended_input ||
        (routine.scratch_size > 0 && step.scratch == kNowhere)) {
        return false;
    }
    stages_[index].execute = std::move(routine.execute);
    if (size_t next = stages_[index].first_location; is_new_ || step.has_moving_operand) {
        for (const std::vector<Operand>* operands : {&step.inputs, &step.outputs}) {
            for (const Operand& operand : *operands) {
                locations_[next++] = {operand.buffer, value_of(operand.byte_offset, values_)};
            }
        }
    }
    if (step.scratch != kNowhere) {
        set_size(step.scratch, routine.scratch_size);
    }
    return true;
}

void SizedPlan::place(ExecutionMode mode, const ThreadPool& pool, bool is_passing) {
    if (plan_->device != nullptr) {
        place_on_device();
        return;
    }
    const auto magnitude = static_cast<int>(std::bit_width(total_size_));
    if (pattern_ == nullptr || magnitude != magnitude_) {
        std::shared_ptr<const MemoryPattern> pattern = is_passing ? plan_->patterns.find(magnitude) : nullptr;
        if (pattern == nullptr) {
            const auto work_of = [&](size_t step) { return SizedStep(*plan_, plan_->steps[step], values_).work(); };
            pattern = std::make_shared<const MemoryPattern>(*plan_, sizes_,
                                                            find_concurrent_regions(*plan_, work_of, mode, pool));
            plan_->patterns.insert(magnitude, pattern);
        }
        pattern_ = std::move(pattern);
        magnitude_ = magnitude;
        is_placed_ = false;
    }
    if (!is_placed_) {
        slab_size_ = pattern_->place(sizes_, slab_offsets_);
        is_placed_ = true;
    }
}

void SizedPlan::place_on_device() {
    layout_ = plan_->layouts.for_sizes(*plan_, sizes_, plan_->device->keeps_room());
    slab_size_ = layout_->size;

    std::vector<std::byte> bytes;
    for (const size_t index : plan_->varying_buffers) {
        if (blocks_[index].kind == Buffer::Kind::kConstant) {
            const Tensor& constant = constants_[blocks_[index].index];
            const auto* first = static_cast<const std::byte*>(constant.data());
            slab_offsets_[index] = bytes.size();
            bytes.insert(bytes.end(), first, first + constant.byte_size());
            bytes.resize(aligned_size(bytes.size()));
        }
    }
    // A new tensor, because an upload of the last one may still be queued.
    computed_constants_.reset();
    if (!bytes.empty()) {
        computed_constants_ = Tensor::uninitialized(ElementType::kUInt8, Shape{std::ssize(bytes)});
        std::ranges::copy(bytes, static_cast<std::byte*>(computed_constants_->mutable_data()));
    }
}

Call SizedPlan::call(size_t step) const {
    SizedStep sized(*plan_, plan_->steps[step], values_);
    Call call = sized.call();
    call.work = sized.work();
    call.live_bytes = live_bytes(step);
    return call;
}

size_t SizedPlan::live_bytes(size_t step) const {
    const std::lock_guard lock(mutex_);
    if (live_bytes_.empty()) {
        live_bytes_.resize(stages_.size() + 2);
        for (size_t index = 0; index < blocks_.size(); ++index) {
            if (const Buffer& buffer = plan_->buffers[index]; buffer.kind == Buffer::Kind::kTemporary) {
                live_bytes_[buffer.lifetime.first] += sizes_[index];
                live_bytes_[buffer.lifetime.last + 1] -= sizes_[index];
            }
        }
        std::partial_sum(live_bytes_.begin(), live_bytes_.end(), live_bytes_.begin());
    }
    return live_bytes_[step];
}

}  // namespace sardonyx
