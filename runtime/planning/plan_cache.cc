#include "runtime/planning/plan_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "core/memory/memory_account.h"
#include "runtime/planning/large_plans.h"
#include "runtime/planning/planner.h"
#include "runtime/planning/segments.h"

namespace sardonyx {
namespace {

void append(PlanKey& key, const void* data, size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    key.insert(key.end(), bytes, bytes + size);
}

void write_key(const Segment& segment, std::span<const Tensor> inputs, PlanKey& key) {
    key.clear();
    for (size_t index = 0; index < inputs.size(); ++index) {
        const std::span<const int64_t> shape = inputs[index].shape();
        key.push_back(static_cast<std::byte>(shape.size()));
        append(key, shape.data(), shape.size_bytes());
        if (segment.inputs[index].by_value) {
            // The run, the planner and the cache each get a copy.
            const MemoryCharge room(3 * inputs[index].byte_size(), "an input that decides shapes");
            append(key, inputs[index].data(), inputs[index].byte_size());
        }
    }
}

void log_plan(const SizedPlan& sized, const Logger& logger) {
    std::string text = fmt::format("a new plan has {} steps, {} concurrent regions and {} bytes of working memory",
                                   sized.stages().size(), sized.regions().size(), sized.slab_size());
    if (logger.wants_detail(2)) {
        text += "\n  it serves " + sized.plan()->describe_inputs();
        for (size_t step = 0; step < sized.stages().size(); ++step) {
            const Call call = sized.call(step);
            text += fmt::format("\n  {} on {}", call.describe(), call.provider);
        }
    }
    logger.write(LogLevel::kVerbose, text);
}

}  // namespace

std::unique_ptr<SizedPlan> make_plan(const Segment& segment, std::span<const Tensor> inputs, ThreadPool& pool,
                                     ExecutionMode mode) {
    Planner planner(pool, segment.device);
    for (size_t index = 0; index < inputs.size(); ++index) {
        planner.add_input(*segment.inputs[index].edge, inputs[index], segment.inputs[index].by_value);
    }
    for (const Instruction* instruction : segment.instructions) {
        planner.add(*instruction);
    }
    return std::move(planner).finish(segment.outputs, mode);
}

bool PlanCache::Passing::has_recurred(const PlanKey& missed) {
    const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(missed.data()), missed.size()});
    if (std::ranges::find(missed_hashes, hash) != missed_hashes.end()) {
        return true;
    }
    if (missed_hashes.size() == decltype(shared_)::kCapacity) {
        missed_hashes.pop_front();
    }
    missed_hashes.push_back(hash);
    return false;
}

void PlanCache::with_plan(const Segment& segment, std::span<const Tensor> inputs, PlanKey& key,
                          const ExecutionContext& context, FunctionRef<void(const SizedPlan&)> run) {
    write_key(segment, inputs, key);
    if (const std::shared_ptr<const SizedPlan> shared = shared_.find(key)) {
        run(*shared);
        return;
    }
    const auto own = passing_.borrow();
    run(own->key == key ? *own->plan : *after_miss(segment, inputs, key, *own, context));
}

std::shared_ptr<SizedPlan> PlanCache::size_known_plan(std::span<const Tensor> inputs, std::vector<int64_t>& values,
                                                      int threads) {
    for (const std::shared_ptr<const Plan>& plan : plans_.items()) {
        if (plan->solve(inputs, values)) {
            if (auto sized = std::make_shared<SizedPlan>(plan); sized->resize(values, threads)) {
                plans_.find(plan.get());  // That makes it the most recent.
                return sized;
            }
        }
    }
    return nullptr;
}

std::shared_ptr<const SizedPlan> PlanCache::after_miss(const Segment& segment, std::span<const Tensor> inputs,
                                                       const PlanKey& key, Passing& own,
                                                       const ExecutionContext& context) {
    const std::shared_ptr<MemoryAccount> tables = MemoryAccount::within_current();
    const MemoryAccount::Scope counted(tables.get());
    const int threads = context.pool.thread_count();
    const bool is_passing = !own.has_recurred(key);

    std::shared_ptr<SizedPlan> sized;
    if (is_passing && own.plan != nullptr && own.plan->plan()->solve(inputs, own.values)) {
        own.key.reset();
        sized = std::move(own.plan);
        if (!sized->resize(own.values, threads)) {
            sized.reset();
        }
    }
    if (sized == nullptr) {
        sized = size_known_plan(inputs, own.values, threads);
    }
    const bool is_new = sized == nullptr;
    if (is_new) {
        sized = make_plan(segment, inputs, context.pool, context.mode);
        if (context.logger->wants_detail(1)) {
            log_plan(*sized, *context.logger);
        }
    } else {
        sized->place(context.mode, context.pool, is_passing);
    }

    // Nothing but the session's budget may keep large tables.
    const bool is_large = LargePlans::are_large(tables->held(), segment.instructions.size());
    if (is_new) {
        plans_.insert(sized->plan().get(), sized->plan(), /*weakly=*/is_large);
    }
    if (is_large) {
        context.large_plans->keep(sized, tables->held());
    }
    if (is_new || is_large || !is_passing) {
        shared_.insert(key, sized, /*weakly=*/is_large);
    } else {
        own.key.reset();
        own.plan = sized;
        own.key = key;
    }
    return sized;
}

}  // namespace sardonyx
