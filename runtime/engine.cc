#include "runtime/engine.h"

#include "allocators/arena.h"
#include "allocators/plain_allocator.h"
#include "core/cpu_features.h"
#include "graph/printer.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/evaluation.h"
#include "runtime/planner.h"

namespace sardonyx {
namespace {

std::unique_ptr<Allocator> make_allocator(const Settings& settings) {
    if (settings.memory_arena) {
        return std::make_unique<Arena>();
    }
    return std::make_unique<PlainAllocator>();
}

Program compile(Graph graph, const OptimizerOptions& options, ThreadPool& pool, const Logger& logger) {
    const CpuProvider provider;
    const Evaluator evaluator = [&](const Node& node) { return evaluate(node, provider, pool); };
    simplify(graph, options, evaluator);
    specialize(graph, options, evaluator, provider);
    if (logger.wants(LogLevel::kVerbose)) {
        logger.write(LogLevel::kVerbose, "the optimised graph:\n" + to_string(graph));
    }
    return {std::move(graph), provider, pool};
}

void append(PlanKey& key, const void* data, size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    key.insert(key.end(), bytes, bytes + size);
}

}  // namespace

Engine::Engine(Model model, const Settings& settings, const Logger& logger)
    : interface_(std::move(model.inputs), std::move(model.outputs)),
      memory_pattern_(settings.memory_pattern),
      pool_(settings.intra_op_threads > 0 ? settings.intra_op_threads : available_cores()),
      allocator_(make_allocator(settings)),
      program_(compile(std::move(model.graph), settings.optimizer, pool_, logger)) {}

std::vector<Value> Engine::run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                               StepObserver* observer) const {
    const auto frame = borrow_frame();
    frame->wanted_outputs.resize(output_names.empty() ? interface_.outputs().size() : output_names.size());
    for (size_t position = 0; position < frame->wanted_outputs.size(); ++position) {
        frame->wanted_outputs[position] =
            output_names.empty() ? position : interface_.output_index(output_names[position]);
    }
    interface_.bind_inputs(inputs, frame->given_inputs, frame->tensors);

    const ThreadPool::StayAwake awake(pool_);
    const ExecutionContext context{pool_, *allocator_, memory_pattern_, observer};
    for (const Segment& segment : program_.segments()) {
        const std::shared_ptr<const Plan> plan = plan_for(segment, *frame);
        frame->segment_inputs.clear();
        for (const Segment::Input& input : segment.inputs) {
            frame->segment_inputs.push_back(frame->tensors[input.source].data());
        }
        frame->executor.run(*plan, frame->segment_inputs, context, frame->tensors);
    }
    return collect_outputs(*frame);
}

std::shared_ptr<const Plan> Engine::plan_for(const Segment& segment, Frame& frame) const {
    frame.key.clear();
    for (const Segment::Input& input : segment.inputs) {
        const Tensor& tensor = frame.tensors[input.source];
        frame.key.push_back(static_cast<std::byte>(tensor.shape().size()));
        append(frame.key, tensor.shape().data(), tensor.shape().size_bytes());
        append(frame.key, tensor.data(), input.by_value ? tensor.byte_size() : 0);
    }
    if (std::shared_ptr<const Plan> known = segment.plans.find(frame.key)) {
        return known;
    }

    Planner planner(pool_);
    for (const Segment::Input& input : segment.inputs) {
        planner.add_input(*input.edge, frame.tensors[input.source], input.by_value);
    }
    for (const Instruction& instruction : segment.instructions) {
        planner.add(instruction);
    }
    auto plan = std::make_shared<const Plan>(std::move(planner).finish(segment.outputs));
    segment.plans.insert(frame.key, plan);
    return plan;
}

/// An output that is an input, a constant or another output as well is copied, so that each has memory of its own.
std::vector<Value> Engine::collect_outputs(Frame& frame) const {
    frame.handed_out.assign(frame.given_inputs.size(), true);
    frame.handed_out.resize(frame.tensors.size(), false);
    std::vector<Value> outputs;
    outputs.reserve(frame.wanted_outputs.size());
    for (const size_t index : frame.wanted_outputs) {
        const Program::Result& result = program_.results()[index];
        if (result.constant) {
            outputs.emplace_back(result.constant->clone());
        } else {
            const Tensor& tensor = frame.tensors[result.source];
            outputs.emplace_back(frame.handed_out[result.source] ? tensor.clone() : tensor);
            frame.handed_out[result.source] = true;
        }
    }
    return outputs;
}

std::unique_ptr<Engine::Frame, Engine::ReturnFrame> Engine::borrow_frame() const {
    const std::lock_guard lock(frames_mutex_);
    if (idle_frames_.empty()) {
        // With room for every frame, returning one cannot fail.
        idle_frames_.reserve(++frame_count_);
        idle_frames_.push_back(std::make_unique<Frame>());
    }
    std::unique_ptr<Frame, ReturnFrame> frame(idle_frames_.back().release(), {this});
    idle_frames_.pop_back();
    return frame;
}

void Engine::ReturnFrame::operator()(Frame* frame) const noexcept {
    frame->tensors.clear();
    const std::lock_guard lock(engine->frames_mutex_);
    engine->idle_frames_.emplace_back(frame);
}

}  // namespace sardonyx
