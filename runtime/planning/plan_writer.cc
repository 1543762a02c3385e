#include "runtime/planning/plan_writer.h"

#include <algorithm>

#include "core/fail.h"

namespace sardonyx {
namespace {

bool use_same_buffers(const Step& left, const Step& right) {
    const auto same = [](const std::vector<Location>& these, const std::vector<Location>& those) {
        return std::ranges::equal(these, those, {}, &Location::buffer, &Location::buffer);
    };
    return same(left.inputs, right.inputs) && same(left.outputs, right.outputs) &&
           left.scratch.buffer == right.scratch.buffer;
}

}  // namespace

void PlanWriter::rewind(Position position) {
    next_ = position;
    is_rewriting_ = true;
}

void PlanWriter::require_at(Position end) {
    skip_constants(end.buffer);
    require_unchanged(next_.step == end.step && next_.buffer == end.buffer);
}

void PlanWriter::require_unchanged(bool is_unchanged) const {
    if (is_rewriting_ && !is_unchanged) {
        fail(ErrorCode::kInternal, "the new shapes need other steps");
    }
}

/// A constant keeps its buffer, whichever reader happened to add it.
void PlanWriter::skip_constants(size_t end) {
    while (next_.buffer < end && plan_.buffers[next_.buffer].kind == Buffer::Kind::kConstant) {
        ++next_.buffer;
    }
}

Location PlanWriter::add_buffer(const Buffer& buffer) {
    if (!is_rewriting_) {
        plan_.buffers.push_back(buffer);
        return {next_.buffer++};
    }
    skip_constants(plan_.buffers.size());
    require_unchanged(next_.buffer < plan_.buffers.size());
    plan_.buffers[next_.buffer].size = buffer.size;
    return {next_.buffer++};
}

Location PlanWriter::add_input(size_t index, size_t size) {
    return add_buffer({.kind = Buffer::Kind::kInput, .index = index, .size = size});
}

Location PlanWriter::add_constant(const Tensor& tensor) {
    require_unchanged(false);
    plan_.constants.push_back(tensor);
    return add_buffer({.kind = Buffer::Kind::kConstant, .index = plan_.constants.size() - 1});
}

Location PlanWriter::add_temporary(size_t size) {
    return add_buffer({.kind = Buffer::Kind::kTemporary, .size = size, .lifetime = {next_.step, next_.step}});
}

void PlanWriter::add_step(Step step) {
    if (is_rewriting_) {
        require_unchanged(next_.step < plan_.steps.size() && use_same_buffers(plan_.steps[next_.step], step));
        step.call.live_bytes = plan_.steps[next_.step].call.live_bytes;
        plan_.steps[next_.step++] = std::move(step);
        return;
    }
    step.for_each_buffer([&](size_t buffer, bool /*writes*/) {
        plan_.buffers[buffer].lifetime.last = next_.step;
        ++plan_.buffers[buffer].mentions;
    });
    plan_.most_operands = std::max({plan_.most_operands, step.inputs.size(), step.outputs.size()});
    plan_.steps.push_back(std::move(step));
    ++next_.step;
}

}  // namespace sardonyx
