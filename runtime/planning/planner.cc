#include "runtime/planning/planner.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "kernels/cpu/movement/copy.h"
#include "runtime/placement/device_context.h"
#include "runtime/placement/evaluation.h"
#include "runtime/placement/provider_loader.h"
#include "runtime/planning/memory_pattern.h"
#include "runtime/planning/schedule.h"

namespace sardonyx {
namespace {

constexpr size_t kMaxTensorBytes = size_t{1} << 40;

/// A buffer that outgrows its place will go on growing, so it gets at least this many bytes more.
constexpr size_t kLeastGrowth = 4096;

Layout dense_layout(const Access& access, size_t rank) {
    const bool has_choice = access.kind == Access::Kind::kDense && rank > 1;
    return has_choice ? Layout::with_innermost(normalize_axis(access.innermost_axis, rank), rank) : Layout();
}

bool satisfies(const Geometry& geometry, const Access& access) {
    switch (access.kind) {
        case Access::Kind::kContiguousRows:
            return geometry.rank() == 0 || geometry.shape.back() <= 1 || geometry.strides.back() == 1;
        case Access::Kind::kDense:
            return geometry.is_dense(dense_layout(access, geometry.rank()));
        default:
            return true;
    }
}

Geometry output_geometry(const Edge& edge, const Shape& shape, const Access& access) {
    const Geometry tagged =
        Geometry::dense(edge.facts.type, shape, edge.layout.fits(shape.size()) ? edge.layout : Layout());
    const bool keeps_tag = access.kind != Access::Kind::kDense && satisfies(tagged, access);
    return keeps_tag ? tagged : Geometry::dense(edge.facts.type, shape, dense_layout(access, shape.size()));
}

/// Elements smaller than a byte have no views, so such a tensor is always dense and row-major.
Geometry in_whole_bytes(const Geometry& geometry) {
    const bool is_packed = bit_width(geometry.type) < 8;
    return is_packed ? Geometry::dense(ElementType::kUInt8, {static_cast<int64_t>(geometry.byte_size())}) : geometry;
}

Routine host_copy(const Geometry& source, const Geometry& destination) {
    return {[strided = cpu::StridedCopy(source, destination)](const Operands& operands) {
        strided.run(operands.input(0), operands.output, operands.pool);
    }};
}

Call copy_call(const Edge& edge, const Geometry& geometry, std::string_view provider) {
    const Call::Operand operand{geometry.type, geometry.shape};
    const Work work{.bytes = 2 * static_cast<double>(geometry.byte_size())};
    return {.copied = &edge, .provider = provider, .inputs = {operand}, .outputs = {operand}, .work = work};
}

std::vector<Call::Operand> operands_of(const std::vector<Geometry>& geometries) {
    std::vector<Call::Operand> operands;
    operands.reserve(geometries.size());
    for (const Geometry& geometry : geometries) {
        operands.push_back({geometry.type, geometry.shape});
    }
    return operands;
}

/// A graph output counts as a read that never comes.
size_t count_reads(const Edge& edge) {
    const auto reads =
        std::ranges::count_if(edge.uses(), [](const Use& use) { return !use.node->op().reads_only_shape; });
    return static_cast<size_t>(reads) + (edge.is_graph_output() ? 1 : 0);
}

}  // namespace

void Planner::add_input(size_t index, const Edge& edge, const Tensor& example, bool by_value) {
    if (by_value) {
        add_constant(edge, example.clone());
    } else {
        define(edge, {geometry_of(example), writer_.add_input(index, example.byte_size())});
    }
}

void Planner::add_constant(const Edge& edge, const Tensor& tensor) {
    Slot& slot = slots_[&edge];
    if (writer_.is_rewriting()) {
        const std::optional<Tensor>& before = slot.facts.constant;
        writer_.require_unchanged(before.has_value());
        if (before && identical(*before, tensor)) {
            return;
        }
        if (slot.placement.location.buffer != Location::kNowhere) {
            writer_.plan().constants[buffer_at(slot.placement.location).index] = tensor;
        }
        changes_.push_back(&edge);
    }
    slot.facts = Facts::of(tensor);
    slot.placement.geometry = geometry_of(tensor);
    if (tensor.type() == ElementType::kInt64) {
        slot.facts.elements = slot.facts.symbolic_elements();
    }
}

Planner::Slot& Planner::slot_of(const Edge& edge) {
    const auto [entry, is_new] = slots_.try_emplace(&edge);
    if (is_new) {
        // One of the graph's constants. If it has been packed, only its shape is left.
        entry->second = {edge.facts, {Geometry::dense(edge.facts.type, *to_shape(*edge.facts.shape))}};
    }
    return entry->second;
}

std::vector<const Facts*> Planner::planned_facts(const Node& node) {
    std::vector<const Facts*> facts;
    facts.reserve(node.inputs().size());
    for (const Edge* input : node.inputs()) {
        facts.push_back(input != nullptr ? &slot_of(*input).facts : nullptr);
    }
    return facts;
}

void Planner::define(const Edge& edge, const Placement& placement) {
    Slot& slot = slots_[&edge];
    if (writer_.is_rewriting()) {
        const auto& [geometry, location] = slot.placement;
        writer_.require_unchanged(!slot.facts.constant && location.buffer == placement.location.buffer);
        if (geometry.shape == placement.geometry.shape && geometry.strides == placement.geometry.strides &&
            location.byte_offset == placement.location.byte_offset) {
            return;
        }
        changes_.push_back(&edge);
    } else {
        pending_reads(placement.location.buffer) += count_reads(edge);
    }
    slot.facts.type = edge.facts.type;
    slot.facts.shape = to_dims(placement.geometry.shape);
    slot.placement = placement;
}

size_t& Planner::pending_reads(size_t buffer) {
    pending_reads_.resize(std::max(pending_reads_.size(), buffer + 1));
    return pending_reads_[buffer];
}

void Planner::take_changes(FunctionRef<void(const Edge&)> visit) {
    for (const Edge* edge : changes_) {
        visit(*edge);
    }
    changes_.clear();
}

void Planner::add(const Instruction& instruction) {
    if (instruction.at_plan_time) {
        evaluate_now(instruction);
        return;
    }
    const std::vector<const Facts*> facts = planned_facts(*instruction.node);
    try {
        add_steps(instruction, Inference(*instruction.node, facts));
    } catch (...) {
        rethrow_with_context(describe_call(*instruction.node, facts));
    }
}

void Planner::evaluate_now(const Instruction& instruction) {
    const Node& node = *instruction.node;
    const std::vector<Tensor> results = evaluate(instruction, planned_facts(node), pool_);
    for (size_t index = 0; index < results.size(); ++index) {
        add_constant(*node.outputs()[index], results[index]);
    }
}

void Planner::add_steps(const Instruction& instruction, const Inference& call) {
    const Node& node = *instruction.node;
    provider_ = instruction.provider;
    for (const auto& [edge, tensor] : instruction.resident_constants) {
        slot_of(*edge).resident = tensor;
    }
    if (node.op().view != nullptr) {
        add_views(node, call);
    } else {
        add_kernel(instruction, call);
    }
    for (size_t index = 0; !writer_.is_rewriting() && index < node.inputs().size(); ++index) {
        const Location read =
            node.input(index) != nullptr ? slot_of(*node.input(index)).placement.location : Location();
        if (read.buffer != Location::kNowhere && buffer_at(read).kind == Buffer::Kind::kTemporary) {
            --pending_reads(read.buffer);
        }
    }
}

void Planner::add_views(const Node& node, const Inference& call) {
    Placement source = placement_of(*node.input(0));
    for (size_t output = 0; output < node.outputs().size(); ++output) {
        // Refuses a view that could never be stored.
        const Geometry dense = Geometry::dense(source.geometry.type, call.planned_shape(output));
        std::optional<View> view = node.op().view(call, source.geometry, output);
        if (!view && count_reads(*node.outputs()[output]) == 0) {
            // Only its shape is asked for, as that of repeated heads often is, so any element will do.
            view = {Geometry{dense.type, dense.shape, Strides(dense.rank())}};
        } else if (!view) {
            source = copied(source, Layout(), *node.input(0));
            view = node.op().view(call, source.geometry, output);
        }
        const int64_t byte_offset = view->offset * static_cast<int64_t>(element_size(source.geometry.type));
        define(*node.outputs()[output],
               {view->geometry, {source.location.buffer, source.location.byte_offset + byte_offset}});
    }
}

void Planner::add_kernel(const Instruction& instruction, const Inference& call) {
    const Node& node = *instruction.node;
    const bool is_declined = instruction.kernel.accepts && !instruction.kernel.accepts(call);
    const Kernel& kernel = is_declined ? fall_back(instruction) : instruction.kernel;
    std::vector<Geometry> outputs;
    for (const Edge* edge : node.outputs()) {
        outputs.push_back(output_geometry(*edge, call.planned_shape(outputs.size()), kernel.output));
        // Preparing for an output that no machine could hold might itself take for ever.
        require(outputs.back().byte_size() <= kMaxTensorBytes, "the output is too large: {} bytes",
                outputs.back().byte_size());
    }
    if (std::ranges::all_of(outputs, [](const Geometry& output) { return output.element_count() == 0; })) {
        for (size_t index = 0; index < outputs.size(); ++index) {
            add_constant(*node.outputs()[index], Tensor(outputs[index].type, outputs[index].shape));
        }
        return;
    }

    Step step;
    std::vector<Placement> inputs;
    std::vector<Geometry> geometries;
    inputs.reserve(node.inputs().size());
    geometries.reserve(node.inputs().size());
    step.inputs.reserve(node.inputs().size());
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        const Edge* input = node.input(index);
        inputs.push_back(input != nullptr ? conform(kernel.input(index), *input) : Placement());
        geometries.push_back(inputs.back().geometry);
        step.inputs.push_back(inputs.back().location);
    }
    const auto inferred = [&]() -> const Inference& { return call; };
    Routine routine = kernel.prepare({node, geometries, outputs.front(), outputs, pool_.thread_count(), inferred});

    const auto overwritten = std::ranges::find_if(
        routine.overwritable_inputs, [&](size_t index) { return can_overwrite(inputs, index, outputs.front()); });
    for (size_t index = 0; index < outputs.size(); ++index) {
        const bool in_place = index == 0 && overwritten != routine.overwritable_inputs.end();
        step.outputs.push_back(in_place ? inputs[*overwritten].location
                                        : writer_.add_temporary(outputs[index].byte_size()));
        define(*node.outputs()[index], {outputs[index], step.outputs.back()});
    }
    if (const std::optional<size_t> extended = routine.extended_input) {
        note_extension(*node.input(*extended), inputs[*extended], {outputs.front(), step.outputs.front()});
    }
    step.scratch = routine.scratch_size > 0 ? writer_.add_temporary(routine.scratch_size) : Location();
    step.call = {&node, nullptr, provider_, operands_of(geometries), operands_of(outputs), estimate_work(call)};
    step.execute = std::move(routine.execute);
    writer_.add_step(std::move(step));
}

const Kernel& Planner::fall_back(const Instruction& instruction) {
    const Node& node = *instruction.node;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (node.input(index) != nullptr && instruction.kernel.input(index).kind == Access::Kind::kUnread) {
            std::optional<Tensor>& elements = slot_of(*node.input(index)).facts.constant;
            elements = elements ? *elements : instruction.kernel.unpack(index);
        }
    }
    provider_ = kCpuProvider;
    writer_.require_unchanged(false);
    return writer_.plan().fallback_kernels.emplace_back(instruction.fallback->bind(node, nullptr));
}

Planner::Placement Planner::placement_of(const Edge& edge, const Access& access) {
    Slot& slot = slot_of(edge);
    if (slot.placement.location.buffer == Location::kNowhere) {
        slot.placement.location = writer_.add_constant(slot.resident ? *slot.resident : slot.facts.constant.value());
    }
    if (const Buffer& buffer = buffer_at(slot.placement.location); buffer.kind == Buffer::Kind::kConstant) {
        Tensor& constant = writer_.plan().constants[buffer.index];
        if (device_ != nullptr && is_on_host(constant)) {
            const Tensor computed =
                std::exchange(constant, device_->make_tensor(constant.type(), Shape(constant.shape())));
            device_->copy(computed, constant);
        } else if (device_ == nullptr && access.alignment != 1) {
            constant = aligned(constant);
        }
    }
    return slot.placement;
}

Planner::Placement Planner::conform(const Access& access, const Edge& edge) {
    if (access.kind == Access::Kind::kUnread) {
        return {slot_of(edge).placement.geometry};
    }
    Placement placement = placement_of(edge, access);
    const Layout layout = dense_layout(access, placement.geometry.rank());
    const bool is_misaligned = access.alignment > 1 && placement.location.byte_offset % access.alignment != 0;
    if (!satisfies(placement.geometry, access) || is_misaligned) {
        return copied(placement, layout, edge);
    }
    if (access.kind == Access::Kind::kDense) {
        // An axis of size one may have had any stride, and kernels should not have to know.
        placement.geometry.strides = layout.strides(placement.geometry.shape);
    }
    return placement;
}

Planner::Placement Planner::copied(const Placement& source, const Layout& layout, const Edge& edge) {
    const Geometry geometry = Geometry::dense(source.geometry.type, source.geometry.shape, layout);
    const Placement copy{geometry, writer_.add_temporary(geometry.byte_size())};
    const Geometry from = in_whole_bytes(source.geometry);
    const Geometry to = in_whole_bytes(geometry);
    Routine routine{[](const Operands& /*nothing*/) {}};
    if (geometry.element_count() > 0) {
        routine = device_ != nullptr ? device_->accelerator().strided_copy(from, to) : host_copy(from, to);
    }
    writer_.add_step({.call = copy_call(edge, geometry, provider_),
                      .execute = std::move(routine.execute),
                      .inputs = {source.location},
                      .outputs = {copy.location},
                      .scratch = routine.scratch_size > 0 ? writer_.add_temporary(routine.scratch_size) : Location()});
    return copy;
}

bool Planner::can_overwrite(const std::vector<Placement>& inputs, size_t index, const Geometry& output) {
    if (index >= inputs.size() || inputs[index].location.buffer == Location::kNowhere) {
        return false;
    }
    const auto& [geometry, location] = inputs[index];
    const Buffer& buffer = buffer_at(location);
    if (buffer.size != output.byte_size() || geometry.type != output.type || !same_placement(geometry, output)) {
        return false;
    }
    if (writer_.is_rewriting()) {
        const std::vector<Step>& steps = writer_.plan().steps;
        const size_t step = writer_.position().step;
        return step < steps.size() && steps[step].outputs.front().buffer == location.buffer;
    }
    // The one pending read is this node's own. A copy that was made for it has none.
    return buffer.kind == Buffer::Kind::kTemporary && pending_reads(location.buffer) <= 1;
}

void Planner::note_extension(const Edge& edge, const Placement& input, const Placement& output) {
    const Buffer& source = buffer_at(input.location);
    const bool is_private = edge.producer() == nullptr && source.kind == Buffer::Kind::kInput && count_reads(edge) == 1;
    const bool fits = is_private && input.geometry.shape == output.geometry.shape;
    buffer_at(output.location).extended_input = fits ? std::optional(source.index) : std::nullopt;
}

void Planner::set_output(size_t index, const Edge& edge) {
    std::vector<PlannedOutput>& outputs = writer_.plan().outputs;
    outputs.resize(std::max(outputs.size(), index + 1));
    if (const Slot& slot = slot_of(edge); slot.facts.constant) {
        outputs[index] = {slot.placement.geometry, slot.facts.constant};
        return;
    }
    Placement placement = placement_of(edge);
    const Buffer& present = buffer_at(placement.location);
    const bool is_own = present.kind == Buffer::Kind::kOutput && present.index == index;
    const bool is_free = writer_.is_rewriting() ? is_own : present.kind == Buffer::Kind::kTemporary;
    if (!is_free || !placement.geometry.is_dense() || placement.geometry.byte_size() != present.size) {
        placement = copied(placement, Layout(), edge);
    }
    Buffer& buffer = buffer_at(placement.location);
    buffer.kind = Buffer::Kind::kOutput;
    buffer.index = index;
    // A later step that works in place would change more than the extension does.
    const bool only_extends =
        buffer.extended_input && edge.producer() == writer_.plan().steps[buffer.lifetime.first].call.node;
    outputs[index] = {placement.geometry, std::nullopt, only_extends ? buffer.extended_input : std::nullopt};
}

void Planner::complete(ExecutionMode mode) {
    Plan& plan = writer_.plan();
    if (device_ != nullptr) {
        plan.replays = std::make_unique<RecentCache<Replay::Key, Replay>>();
    } else {
        plan.regions = find_concurrent_regions(plan, mode, pool_);
    }
    lay_down_memory_pattern(plan, device_ != nullptr);
}

Plan Planner::finish(std::span<const Edge* const> outputs) && {
    for (size_t index = 0; index < outputs.size(); ++index) {
        set_output(index, *outputs[index]);
    }
    complete(ExecutionMode::kSequential);
    return std::move(writer_.plan());
}

void Planner::make_room() {
    bool has_grown = false;
    for (Buffer& buffer : writer_.plan().buffers) {
        if (buffer.kind == Buffer::Kind::kTemporary && buffer.size > buffer.room) {
            buffer.room = buffer.size + std::max(buffer.size / 2, kLeastGrowth);
            has_grown = true;
        }
    }
    if (has_grown) {
        lay_down_memory_pattern(writer_.plan(), false);
    }
}

}  // namespace sardonyx
