#include "runtime/session/engine.h"

#include <fmt/ranges.h>

#include "core/fail.h"
#include "core/io/file_loader.h"
#include "core/memory/memory_account.h"
#include "core/platform/cpu_features.h"
#include "core/tensor/tensor_ownership.h"
#include "core/threading/rehearsal.h"
#include "graph/printer.h"
#include "optimizer/batch_slicing.h"
#include "runtime/execution/batch_slices.h"
#include "runtime/placement/evaluation.h"
#include "runtime/placement/placement.h"
#include "runtime/session/delivery.h"
#include "runtime/session/saving.h"
#include "runtime/session/thread_counts.h"
#include "runtime/session/truth_values.h"

namespace sardonyx {
namespace {

std::shared_ptr<ThreadPool> choose_pool(const Settings& settings, const ConfigEntries& config,
                                        const SharedResources& shared, const Logger& logger) {
    const bool is_sequential = settings.mode == ExecutionMode::kSequential;
    if (shared.pool == nullptr || settings.intra_op_threads > 0 || (settings.inter_op_threads > 0 && !is_sequential)) {
        // A sequential session starts no runners, so the default count lets it share a pool with the others.
        return make_thread_pool(settings.intra_op_threads, is_sequential ? 0 : settings.inter_op_threads,
                                config.spin.value_or(ThreadPool::kUsualSpin));
    }
    if (config.spin) {
        logger.write(LogLevel::kWarning,
                     "the session's spinning is ignored, because it uses its environment's threads");
    }
    return shared.pool;
}

/// The defaults of inputs are weights like any other.
std::vector<ModelInput> with_stored_defaults(std::vector<ModelInput> inputs, WeightMemory& memory, ThreadPool& pool) {
    WeightPacker packer(memory, pool);
    for (ModelInput& input : inputs) {
        if (input.default_value) {
            input.default_value = packer.stored(*input.default_value);
        }
    }
    return inputs;
}

void log_fallbacks(const std::vector<NodePlacement>& placement, const Logger& logger) {
    for (const NodePlacement& node : placement) {
        if (!node.reason.empty() && logger.wants(LogLevel::kInfo)) {
            logger.write(LogLevel::kInfo,
                         fmt::format("{} as {} runs on {} ({})", node.node, node.op, node.provider, node.reason));
        }
    }
}

void require_members_on_host(const Value& value) {
    if (value.kind() == Value::Kind::kSequence) {
        for (const Value& member : value.elements()) {
            require(member.kind() != Value::Kind::kTensor || is_on_host(member.tensor()),
                    "the members of a sequence must lie in host memory");
            require_members_on_host(member);
        }
    } else if (value.kind() == Value::Kind::kMap) {
        require(is_on_host(value.map_keys()) && is_on_host(value.map_values()), "a map must lie in host memory");
    }
}

/// The spare memory that another run like the one with these results could use.
size_t size_of_blocks(const std::vector<Value>& results) {
    size_t total = 0;
    for (const Value& result : results) {
        total += result.kind() == Value::Kind::kTensor ? TensorOwnership::loaned_bytes(result.tensor()) : 0;
    }
    return total;
}

SavedFiles simplify_and_save(Model& model, const Settings& settings, const Evaluator& evaluator, Tally& tally) {
    // The writer holds on to weights, so it has to go before they are packed.
    const std::shared_ptr<ModelWriter> writer = std::move(model.writer);
    return writer->write(settings.optimized_model_path,
                         simplify_for_saving(model.graph, *writer, settings.optimizer, evaluator, tally));
}

void report(const SavedFiles& files, const Settings& settings, const Logger& logger) {
    for (const std::filesystem::path& file : files.unused) {
        logger.write(LogLevel::kWarning,
                     fmt::format("'{}' is now unused: delete it, unless a copy of the earlier '{}' needs it",
                                 file.string(), files.written.front().string()));
    }
    if (settings.file_report != nullptr) {
        settings.file_report->written = files.written;
        settings.file_report->unused = files.unused;
    }
}

}  // namespace

Engine::Engine(Model model, const Settings& settings, Logger logger, const SharedResources& shared)
    : logger_(std::move(logger)),
      config_(ConfigEntries::read(settings.config, logger_)),
      mode_(settings.mode),
      memory_pattern_(settings.memory_pattern),
      pool_(choose_pool(settings, config_, shared, logger_)),
      providers_(settings, config_, shared, logger_),
      program_(compile(model, settings)),
      large_plans_(providers_.host_memory_limit()),
      interface_(with_stored_defaults(std::move(model.inputs), *providers_.cpu().weights, *pool_),
                 std::move(model.outputs), std::move(model.initializers)),
      metadata_(std::move(model.metadata)),
      profiler_(logger_),
      background_(std::max(1, available_cores() / pool_->thread_count())) {
    if (!settings.profile_path.empty()) {
        profiler_.start(settings.profile_path);
    }
}

Program Engine::compile(Model& model, const Settings& settings) {
    if (model.loader != nullptr) {
        model.loader->use_threads(pool_);
    }
    if (settings.adapt_model) {
        settings.adapt_model(model, logger_);
    }
    Graph& graph = model.graph;
    const Evaluator evaluator = [&](const Node& node) {
        return evaluate(node, input_facts(node), *providers_.cpu().provider, *pool_);
    };
    Tally tally;
    if (logger_.wants(LogLevel::kVerbose)) {
        tally.refusals.emplace();
    }
    if (model.writer != nullptr) {
        report(simplify_and_save(model, settings, evaluator, tally), settings, logger_);
    } else {
        simplify(graph, settings.optimizer, evaluator, tally);
    }
    placement_ = place(graph, providers_, settings.optimizer, evaluator, tally);
    if (logger_.wants(LogLevel::kVerbose)) {
        for (const std::string& refusal : *tally.refusals) {
            logger_.write(LogLevel::kVerbose, refusal);
        }
        logger_.write(LogLevel::kVerbose, fmt::format("rewrites: {}", tally.counts));
        logger_.write(LogLevel::kVerbose, "the optimised graph:\n" + to_string(graph));
    }
    if (settings.examine_graph) {
        settings.examine_graph(graph, providers_, tally);
    }
    log_fallbacks(placement_, logger_);
    if (!config_.allows_cpu_fallback) {
        require_no_fallback(placement_);
    }
    if (settings.optimizer.level == OptimizationLevel::kAll && providers_.all().size() == 1 &&
        !settings.optimizer.disabled_passes.contains(kBatchSlicingPass)) {
        batch_slice_ = choose_batch_slice(graph, level2_cache_size());
    }
    const ThreadPool::StayAwake awake(*pool_);
    Binder binder(providers_, *pool_, settings.reading.map_weights);
    return {std::move(graph), binder};
}

std::vector<Value> Engine::run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                               const RunExtras& extras) const {
    const std::shared_ptr<Trace> trace = profiler_.trace();
    const auto start = trace != nullptr ? Trace::Clock::now() : Trace::Clock::time_point();
    const auto arguments = arguments_.borrow();
    read_arguments(inputs, output_names, extras.destinations, *arguments);

    std::optional<RunControl> control;
    const ExecutionContext context{.pool = *pool_,
                                   .allocator = providers_.host_allocator(),
                                   .providers = &providers_,
                                   .logger = &logger_,
                                   .large_plans = &large_plans_,
                                   .mode = mode_,
                                   .memory_pattern = memory_pattern_,
                                   .control = extras.limits != nullptr ? &control.emplace(*extras.limits) : nullptr,
                                   .observer = extras.observer != nullptr ? extras.observer : trace.get(),
                                   .spare_outputs = providers_.spare_outputs()};
    const ThreadPool::StayAwake awake(*pool_);
    const RunControl::Scope watched(context.control);
    const auto account = MemoryAccount::with_limit(providers_.host_memory_limit(), "memory limit");
    const MemoryAccount::Scope counted(account.get());
    std::vector<Value> results = compute(*arguments, extras, context);
    // The last operator may be one that cannot be stopped, and a run that is late has not succeeded.
    context.stop_if_asked();
    deliver(results, *arguments, extras.destinations);
    if (context.spare_outputs != nullptr) {
        context.spare_outputs->allow(size_of_blocks(results));
    }
    if (trace != nullptr) {
        trace->observe_run(start, Trace::Clock::now());
    }
    return results;
}

std::vector<Value> Engine::compute(const Arguments& arguments, const RunExtras& extras,
                                   const ExecutionContext& context) const {
    // The diagnostics look at each step once.
    if (batch_slice_ && extras.observer == nullptr && Rehearsal::current() == nullptr) {
        if (const Tensor& batch = arguments.inputs.front().tensor(); batch.shape()[0] > *batch_slice_) {
            return run_in_slices(program_, *batch_slice_, batch, arguments.outputs, arguments.destinations, context);
        }
    }
    return program_.run(arguments.inputs, arguments.outputs, arguments.destinations, context);
}

void Engine::release_memory() const {
    large_plans_.release();
    providers_.release_memory();
}

void Engine::read_arguments(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                            std::span<const Destination> destinations, Arguments& arguments) const {
    arguments.outputs.resize(output_names.empty() ? interface_.outputs().size() : output_names.size());
    for (size_t index = 0; index < arguments.outputs.size(); ++index) {
        arguments.outputs[index] = output_names.empty() ? index : interface_.output_index(output_names[index]);
    }
    interface_.bind_inputs(inputs, arguments.given, arguments.inputs);
    for (Value& input : arguments.inputs) {
        if (input.kind() == Value::Kind::kTensor) {
            providers_.require_device(input.tensor().device());
        } else {
            require_members_on_host(input);
        }
        clean_truth_values(input);
    }
    for (size_t index = 0; index < destinations.size(); ++index) {
        arguments.destinations.push_back(usable_destination(destinations, index, arguments.inputs));
    }
}

void Engine::deliver(std::vector<Value>& results, const Arguments& arguments,
                     std::span<const Destination> destinations) const {
    // All results are set apart before any bound tensor is filled, because one may be an input that another overwrites.
    for (size_t index = 0; index < results.size(); ++index) {
        const bool has_own_memory =
            !destinations.empty() && arguments.destinations[index].tensor &&
            results[index].kind() == Value::Kind::kTensor &&
            results[index].tensor().data() == arguments.destinations[index].tensor->data() &&
            results[index].tensor().byte_size() == arguments.destinations[index].tensor->byte_size();
        if (!has_own_memory) {
            make_exclusive(results[index], providers_);
        }
    }
    for (size_t index = 0; index < destinations.size(); ++index) {
        try {
            if (const std::optional<Tensor>& bound = destinations[index].tensor) {
                fill_bound_tensor(results[index], *bound, providers_);
            }
        } catch (...) {
            rethrow_with_context(fmt::format("output '{}'", interface_.outputs()[arguments.outputs[index]].name));
        }
    }
}

}  // namespace sardonyx
