#include "runtime/planning/planner.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/tensor/stride_rules.h"
#include "core/tensor/tensor_elements.h"
#include "runtime/placement/device_context.h"
#include "runtime/placement/evaluation.h"
#include "runtime/placement/provider_loader.h"
#include "runtime/planning/sized_step.h"

namespace sardonyx {
namespace {

constexpr int64_t kMaxTensorBytes = int64_t{1} << 40;

bool satisfies(const View& view, const Access& access) {
    switch (access.kind) {
        case Access::Kind::kContiguousRows:
            return view.shape.empty() || view.strides.back() == 1 || view.shape.back() <= 1;
        case Access::Kind::kDense:
            return view.is_dense(access.layout(view.shape.size()));
        default:
            return true;
    }
}

View output_view(const Edge& edge, const Dims& shape, const Access& access) {
    if (access.kind != Access::Kind::kDense) {
        View tagged = View::dense(edge.facts.type, shape, edge.layout.fits(shape.size()) ? edge.layout : Layout());
        if (satisfies(tagged, access)) {
            return tagged;
        }
    }
    return View::dense(edge.facts.type, shape, access.layout(shape.size()));
}

Dim byte_offset(const View& view) {
    return view.offset * static_cast<int64_t>(bit_width(view.type) / 8);
}

/// A graph output counts as a read that never comes.
size_t count_reads(const Edge& edge) {
    const auto reads =
        std::ranges::count_if(edge.uses(), [](const Use& use) { return !use.node->op().reads_only_shape; });
    return static_cast<size_t>(reads) + (edge.is_graph_output() ? 1 : 0);
}

SymbolSet symbols_in(std::span<const Dim> dims) {
    SymbolSet symbols = 0;
    for (const Dim& dim : dims) {
        symbols |= symbols_of(dim);
    }
    return symbols;
}

SymbolSet symbols_in(const Plan& plan, std::span<const Operand> operands) {
    SymbolSet symbols = 0;
    for (const Operand& operand : operands) {
        symbols |= symbols_in(plan.shape_and_strides_of(operand));
        symbols |= symbols_of(operand.byte_offset);
        symbols |= operand.constant != kNowhere ? symbols_in(plan.constants[operand.constant].elements) : 0;
    }
    return symbols;
}

/// Equal for two steps whose operands lie alike.
std::vector<int64_t> layout_key(const Plan& plan, const Step& step) {
    std::vector<int64_t> key{std::ssize(step.inputs)};
    for (const std::vector<Operand>* operands : {&step.inputs, &step.outputs}) {
        for (const Operand& operand : *operands) {
            key.insert(key.end(), {static_cast<int64_t>(operand.type), static_cast<int64_t>(operand.rank)});
            for (const Dim& dim : plan.shape_and_strides_of(operand)) {
                key.insert(key.end(), {dim.factor(), dim.is_fixed() ? -1 : static_cast<int64_t>(dim.expression()->id)});
            }
        }
    }
    return key;
}

void upload_fixed_constants(Plan& plan) {
    for (const Buffer& buffer : plan.buffers) {
        if (buffer.kind != Buffer::Kind::kConstant || !plan.constants[buffer.index].elements.empty()) {
            continue;
        }
        Constant& constant = plan.constants[buffer.index];
        constant.resident = constant.tensor;
        if (is_on_host(constant.tensor)) {
            constant.resident = plan.device->make_tensor(constant.tensor.type(), Shape(constant.tensor.shape()));
            plan.device->copy(constant.tensor, *constant.resident);
        }
    }
}

}  // namespace

void Planner::add_input(const Edge& edge, const Tensor& example, bool by_value) {
    const bool is_index = example.type() == ElementType::kInt64 || example.type() == ElementType::kInt32;
    if (by_value && is_index && example.element_count() <= kMaxRank) {
        Dims elements;
        for (const int64_t element : to_integers(example)) {
            elements.push_back(plan_->sizes.symbol_for(element));
        }
        define_elements(edge, Shape(example.shape()), elements);
    } else if (by_value) {
        add_constant(edge, example.clone());
    } else {
        Dims shape;
        for (const int64_t size : example.shape()) {
            const bool is_declared = edge.facts.dim(static_cast<int64_t>(shape.size())).is_fixed();
            shape.push_back(is_declared ? size : plan_->sizes.symbol_for(size));
        }
        const View view = View::dense(example.type(), shape);
        define(edge, {view, add_buffer(Buffer::Kind::kInput, view.byte_size(), plan_->inputs.size())});
    }
    plan_->inputs.push_back(operand_of(slot_of(edge).placement, &edge));
}

void Planner::add_constant(const Edge& edge, const Tensor& tensor) {
    Slot& slot = new_slot(edge);
    slot.facts = Facts::of(tensor);
    slot.facts.elements = slot.facts.symbolic_elements();
    slot.placement.view = View::dense(tensor.type(), *slot.facts.shape);
}

/// Most such values only help to decide a shape, so they get a tensor when something asks for one.
void Planner::define_elements(const Edge& edge, const Shape& shape, const Dims& elements) {
    Slot& slot = new_slot(edge);
    slot.facts = {.type = edge.facts.type, .shape = to_dims(shape), .elements = elements};
    slot.placement.view = View::dense(edge.facts.type, *slot.facts.shape);
}

/// Nowhere unless the plan has computed the edge.
size_t Planner::constant_of(const Edge& edge) {
    Slot& slot = slot_of(edge);
    if (slot.constant != kNowhere || edge.is_constant() || (!slot.facts.constant && !slot.facts.elements)) {
        return slot.constant;
    }
    slot.constant = plan_->constants.size();
    if (slot.facts.constant) {
        plan_->constants.push_back({aligned(*slot.facts.constant)});
        return slot.constant;
    }
    Constant constant{Tensor(edge.facts.type, to_shape(slot.placement.view.shape).value()),
                      {slot.facts.elements->begin(), slot.facts.elements->end()}};
    constant.tensor = tensor_of(constant, plan_->sizes.values());
    if (symbols_in(constant.elements) == 0) {
        constant.elements.clear();
    }
    plan_->constants.push_back(std::move(constant));
    return slot.constant;
}

Planner::Slot& Planner::new_slot(const Edge& edge) {
    Slot& slot = *(slots_[&edge] = std::make_unique<Slot>());
    slot.unplanned_uses = edge.uses().size() + (edge.is_graph_output() ? 1 : 0);
    return slot;
}

Planner::Slot& Planner::slot_of(const Edge& edge) {
    if (const std::unique_ptr<Slot>* known = slots_.find(&edge)) {
        return **known;
    }
    // One of the graph's constants. If it has been packed, only its shape is left.
    Slot& slot = new_slot(edge);
    slot.facts = edge.facts;
    slot.placement.view = View::dense(edge.facts.type, edge.facts.shape.value());
    return slot;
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
    Slot& slot = new_slot(edge);
    slot.facts.type = edge.facts.type;
    slot.facts.shape = placement.view.shape;
    slot.placement = placement;
    pending_reads_[placement.buffer] += count_reads(edge);
}

void Planner::add(const Instruction& instruction) {
    const std::vector<const Facts*> facts = planned_facts(*instruction.node);
    try {
        const Inference call(*instruction.node, facts);
        if (instruction.at_plan_time) {
            evaluate_now(instruction, call);
        } else {
            add_steps(instruction, call);
        }
    } catch (...) {
        rethrow_with_context(describe_call(*instruction.node, facts));
    }
    // Slots are large, so those of a long model take turns in the same memory.
    for (const Edge* input : instruction.node->inputs()) {
        if (input != nullptr && --slot_of(*input).unplanned_uses == 0) {
            slots_[input].reset();
        }
    }
}

void Planner::evaluate_now(const Instruction& instruction, const Inference& call) {
    const Node& node = *instruction.node;
    const std::optional<Dims>& elements = call.outputs().front().elements;
    if (elements && std::ranges::none_of(*elements, &Dim::is_unknown)) {
        define_elements(*node.output(), call.planned_shape(0), *elements);
        return;
    }
    // Only the kernel can tell. It needs numbers, so the plan is tied to them.
    require(!node.op().reads_only_shape, "the result is too large");
    std::vector<Facts> numbers;
    std::vector<const Facts*> inputs;
    numbers.reserve(call.input_count());
    for (size_t index = 0; index < call.input_count(); ++index) {
        if (call.has(index)) {
            numbers.push_back(Facts::of(call.input(index).tensor().value()));
        }
        inputs.push_back(call.has(index) ? &numbers.back() : nullptr);
    }
    const std::vector<Tensor> results = run_alone(instruction, Inference(node, inputs), pool_);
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
        add_views(node, call, node.op());
    } else if (node.op().only_reshapes != nullptr && node.op().only_reshapes(call)) {
        add_views(node, call, *find_operator("Reshape"));
    } else {
        add_kernel(instruction, call);
    }
    for (const Edge* input : node.inputs()) {
        const size_t buffer = input != nullptr ? slot_of(*input).placement.buffer : kNowhere;
        if (buffer != kNowhere && plan_->buffers[buffer].kind == Buffer::Kind::kTemporary) {
            --pending_reads_[buffer];
        }
    }
}

void Planner::add_views(const Node& node, const Inference& call, const Operator& op) {
    Placement source = placement_of(*node.input(0));
    for (size_t output = 0; output < node.outputs().size(); ++output) {
        // Refuses a view that could never be stored.
        const View dense = View::dense(source.view.type, call.planned_dims(output));
        std::optional<View> view = op.view(call, source.view, output);
        if (!view && count_reads(*node.outputs()[output]) == 0) {
            // Only its shape is asked for, as that of repeated heads often is, so any element will do.
            view = {dense.type, dense.shape, Dims(dense.shape.size(), 0), source.view.offset};
        } else if (!view) {
            source = copied(source, Layout(), *node.input(0));
            view = op.view(call, source.view, output);
        }
        const bool has_overflowed = view->offset.is_unknown() || byte_offset(*view).is_unknown() ||
                                    std::ranges::any_of(view->strides, &Dim::is_unknown);
        require(!has_overflowed, "the output is too large");
        define(*node.outputs()[output], {*view, source.buffer});
    }
}

void Planner::add_kernel(const Instruction& instruction, const Inference& call) {
    const Node& node = *instruction.node;
    const Kernel& kernel = choose_kernel(instruction);
    std::vector<Placement> outputs;
    for (const Edge* edge : node.outputs()) {
        outputs.push_back({output_view(*edge, call.planned_dims(outputs.size()), kernel.output)});
        // Preparing for an output that no machine could hold might itself take for ever.
        if (const Dim size = outputs.back().view.byte_size(); size > kMaxTensorBytes) {
            fail(ErrorCode::kInvalidArgument, "the output is too large: {} bytes", to_string(size));
        }
    }
    if (std::ranges::all_of(outputs, [](const Placement& output) { return product(output.view.shape) == 0; })) {
        for (size_t index = 0; index < outputs.size(); ++index) {
            const View& view = outputs[index].view;
            add_constant(*node.outputs()[index], Tensor(view.type, to_shape(view.shape).value()));
        }
        return;
    }

    Step step{.instruction = &instruction, .kernel = &kernel, .provider = provider_};
    std::vector<Placement> inputs;
    inputs.reserve(node.inputs().size());
    step.inputs.reserve(node.inputs().size());
    for (const Edge* input : node.inputs()) {
        inputs.push_back(input != nullptr ? conform(kernel.input(inputs.size()), *input) : Placement());
        step.inputs.push_back(operand_of(inputs.back(), input));
    }
    for (const Placement& output : outputs) {
        step.outputs.push_back(operand_of(output));
    }
    Routine routine = prepare(step);

    for (const size_t index : routine.overwritable_inputs) {
        if (!step.overwritten_input && index < inputs.size() && can_overwrite(inputs[index], outputs.front().view)) {
            step.overwritten_input = index;
        }
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
        step.outputs[index].buffer = outputs[index].buffer =
            index == 0 && step.overwritten_input
                ? inputs[*step.overwritten_input].buffer
                : add_buffer(Buffer::Kind::kTemporary, outputs[index].view.byte_size());
        define(*node.outputs()[index], outputs[index]);
    }
    if (const std::optional<size_t> extended = step.extended_input = routine.extended_input) {
        note_extension(*node.input(*extended), inputs[*extended], outputs.front());
    }
    add_step(std::move(step), std::move(routine));
}

/// The instruction's own kernel, unless that declines these sizes.
const Kernel& Planner::choose_kernel(const Instruction& instruction) {
    const Node& node = *instruction.node;
    Step trial{.instruction = &instruction};
    for (size_t index = 0; instruction.kernel.accepts && index < node.inputs().size(); ++index) {
        const Edge* input = node.input(index);
        trial.inputs.push_back(operand_of(input != nullptr ? slot_of(*input).placement : Placement(), input));
    }
    if (SizedStep(*plan_, trial, plan_->sizes.values()).is_accepted()) {
        return instruction.kernel;
    }
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (node.input(index) != nullptr && instruction.kernel.input(index).kind == Access::Kind::kUnread) {
            Facts& facts = slot_of(*node.input(index)).facts;
            facts.constant = facts.constant || facts.elements ? facts.constant : instruction.kernel.unpack(index);
        }
    }
    provider_ = kCpuProvider;
    return plan_->fallback_kernels.emplace_back(instruction.fallback->bind(node, nullptr));
}

Planner::Placement Planner::placement_of(const Edge& edge, const Access& access) {
    Slot& slot = slot_of(edge);
    if (slot.placement.buffer == kNowhere) {
        size_t constant = slot.resident ? kNowhere : constant_of(edge);
        if (constant == kNowhere) {
            constant = plan_->constants.size();
            plan_->constants.push_back({slot.resident ? *slot.resident : slot.facts.constant.value()});
        }
        slot.placement.buffer = add_buffer(Buffer::Kind::kConstant, 0, constant);
    }
    const Buffer& buffer = plan_->buffers[slot.placement.buffer];
    if (buffer.kind == Buffer::Kind::kConstant && plan_->device == nullptr && access.alignment != 1) {
        plan_->constants[buffer.index].tensor = aligned(plan_->constants[buffer.index].tensor);
    }
    return slot.placement;
}

Planner::Placement Planner::conform(const Access& access, const Edge& edge) {
    if (access.kind == Access::Kind::kUnread) {
        return {slot_of(edge).placement.view};
    }
    Placement placement = placement_of(edge, access);
    const Layout layout = access.layout(placement.view.shape.size());
    const bool is_misaligned = access.alignment > 1 && byte_offset(placement.view) % access.alignment != 0;
    if (!satisfies(placement.view, access) || is_misaligned) {
        return copied(placement, layout, edge);
    }
    if (access.kind == Access::Kind::kDense) {
        // An axis of size one may have had any stride, and kernels should not have to know.
        placement.view.strides = dense_strides(placement.view.shape, layout);
    }
    return placement;
}

Planner::Placement Planner::copied(const Placement& source, const Layout& layout, const Edge& edge) {
    const View view = View::dense(source.view.type, source.view.shape, layout);
    const Placement copy{view, add_buffer(Buffer::Kind::kTemporary, view.byte_size())};
    Step step{.copied = &edge, .provider = provider_, .inputs = {operand_of(source)}, .outputs = {operand_of(copy)}};
    Routine routine = prepare(step);
    add_step(std::move(step), std::move(routine));
    return copy;
}

bool Planner::can_overwrite(const Placement& input, const View& output) {
    // The one pending read is this node's own. A copy that was made for it has none.
    if (input.buffer == kNowhere || plan_->buffers[input.buffer].kind != Buffer::Kind::kTemporary ||
        pending_reads_[input.buffer] > 1) {
        return false;
    }
    return input.view.type == output.type && input.view.shape == output.shape &&
           plan_->buffers[input.buffer].size == output.byte_size() &&
           have_same_offsets(output.shape, input.view.strides, output.strides);
}

void Planner::note_extension(const Edge& edge, const Placement& input, const Placement& output) {
    const Buffer& source = plan_->buffers[input.buffer];
    const bool is_private = edge.producer() == nullptr && source.kind == Buffer::Kind::kInput && count_reads(edge) == 1;
    const bool fits = is_private && input.view.shape == output.view.shape;
    plan_->buffers[output.buffer].extended_input = fits ? std::optional(source.index) : std::nullopt;
}

Operand Planner::operand_of(const Placement& placement, const Edge* edge) {
    const View& view = placement.view;
    const size_t first_dim = plan_->dims.size();
    plan_->dims.insert(plan_->dims.end(), view.shape.begin(), view.shape.end());
    plan_->dims.insert(plan_->dims.end(), view.strides.begin(), view.strides.end());
    return {.type = view.type,
            .rank = view.shape.size(),
            .first_dim = first_dim,
            .buffer = placement.buffer,
            .byte_offset = placement.buffer != kNowhere ? byte_offset(view) : 0,
            .constant = edge != nullptr ? constant_of(*edge) : kNowhere};
}

size_t Planner::add_buffer(Buffer::Kind kind, const Dim& size, size_t index) {
    const size_t first_step = kind == Buffer::Kind::kTemporary ? plan_->steps.size() : 0;
    if (!size.is_fixed() || (kind == Buffer::Kind::kConstant && !plan_->constants[index].elements.empty())) {
        plan_->varying_buffers.push_back(plan_->buffers.size());
    }
    plan_->buffers.push_back({kind, index, size, {first_step, first_step}});
    pending_reads_.push_back(0);
    return plan_->buffers.size() - 1;
}

Routine Planner::prepare(const Step& step) {
    return SizedStep(*plan_, step, plan_->sizes.values()).prepare(pool_.thread_count(), geometries_);
}

void Planner::add_step(Step step, Routine routine) {
    step.symbols = symbols_in(*plan_, step.inputs) | symbols_in(*plan_, step.outputs);
    if (step.symbols != 0) {
        plan_->varying_steps.push_back(plan_->steps.size());
        step.twin = first_with_layout_.emplace(layout_key(*plan_, step), plan_->steps.size()).first->second;
        step.has_moving_operand =
            std::ranges::any_of(step.inputs, [](const Operand& input) { return !input.byte_offset.is_fixed(); });
    }
    // Other sizes may need scratch memory where these do not.
    if (step.symbols != 0 || routine.scratch_size > 0) {
        step.scratch = add_buffer(Buffer::Kind::kTemporary, 0);
    }
    step.for_each_buffer([&](size_t buffer, bool /*writes*/) {
        plan_->buffers[buffer].lifetime.last = plan_->steps.size();
        ++plan_->buffers[buffer].mentions;
    });
    plan_->steps.push_back(std::move(step));
    routines_.push_back(std::move(routine));
}

void Planner::add_output(const Edge& edge) {
    if (constant_of(edge) != kNowhere) {
        plan_->outputs.push_back({operand_of(slot_of(edge).placement, &edge)});
        return;
    }
    Placement placement = placement_of(edge);
    const Buffer& present = plan_->buffers[placement.buffer];
    if (present.kind != Buffer::Kind::kTemporary || !placement.view.is_dense() ||
        placement.view.byte_size() != present.size) {
        placement = copied(placement, Layout(), edge);
    }
    Buffer& buffer = plan_->buffers[placement.buffer];
    buffer.kind = Buffer::Kind::kOutput;
    buffer.index = plan_->outputs.size();
    // A later step that works in place would change more than the extension does.
    const bool only_extends =
        buffer.extended_input && edge.producer() == plan_->steps[buffer.lifetime.first].instruction->node;
    plan_->outputs.push_back({operand_of(placement), only_extends ? buffer.extended_input : std::nullopt});
}

std::unique_ptr<SizedPlan> Planner::finish(std::span<const Edge* const> outputs, ExecutionMode mode) && {
    for (const Edge* output : outputs) {
        add_output(*output);
    }
    for (Buffer& buffer : plan_->buffers) {
        buffer.lifetime.last = buffer.kind == Buffer::Kind::kOutput ? plan_->steps.size() : buffer.lifetime.last;
    }
    if (plan_->device != nullptr) {
        upload_fixed_constants(*plan_);
    }
    auto sized = std::make_unique<SizedPlan>(plan_);
    if (!sized->resize(plan_->sizes.values(), pool_.thread_count(), routines_)) {
        fail(ErrorCode::kInternal, "a plan does not serve the sizes that it was made from");
    }
    sized->place(mode, pool_, false);
    return sized;
}

}  // namespace sardonyx
