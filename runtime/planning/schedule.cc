#include "runtime/planning/schedule.h"

#include <algorithm>
#include <numeric>

namespace sardonyx {
namespace {

using Indices = std::vector<size_t>;

/// The memory pattern compares all pairs of a region's buffers.
constexpr size_t kLongestRegion = 2048;

// A rough core, in cycles. Only ratios between steps matter, and which of them are too small to split.
constexpr double kOperationsPerCycle = 24;
constexpr double kBytesPerCycle = 12;
constexpr double kCyclesPerStep = 150;
constexpr double kCyclesToShareWork = 2500;

/// Concurrency has to win by more than the model's error.
constexpr double kRequiredShare = 0.85;

/// For each step, the earlier ones that write what it reads or that use what it overwrites.
std::vector<Indices> find_predecessors(const Plan& plan) {
    std::vector<Indices> predecessors(plan.steps.size());
    Indices last_writer(plan.buffers.size(), kNowhere);
    std::vector<Indices> readers(plan.buffers.size());
    for (size_t step = 0; step < plan.steps.size(); ++step) {
        Indices& before = predecessors[step];
        plan.steps[step].for_each_buffer([&](size_t buffer, bool writes) {
            if (writes) {
                before.insert(before.end(), readers[buffer].begin(), readers[buffer].end());
                readers[buffer].clear();
                last_writer[buffer] = step;
            } else if (last_writer[buffer] != kNowhere) {
                before.push_back(last_writer[buffer]);
                readers[buffer].push_back(step);
            }
        });
        std::erase(before, step);
        std::ranges::sort(before);
        before.erase(std::ranges::unique(before).begin(), before.end());
    }
    return predecessors;
}

/// The steps that wait for all before them, and that all later ones wait for. Nothing can run beside those.
std::vector<bool> find_bottlenecks(const std::vector<Indices>& predecessors) {
    const size_t count = predecessors.size();
    std::vector<bool> is_bottleneck(count);
    std::vector<bool> is_awaited(count);
    size_t unawaited = 0;
    for (size_t step = 0; step < count; ++step) {
        for (const size_t earlier : predecessors[step]) {
            unawaited -= is_awaited[earlier] ? 0 : 1;
            is_awaited[earlier] = true;
        }
        is_bottleneck[step] = unawaited++ == 0;
    }
    size_t earliest_start = count;  // Of the later steps, as the number of steps that must come first.
    for (size_t step = count; step-- > 0;) {
        is_bottleneck[step] = is_bottleneck[step] && earliest_start > step;
        earliest_start = std::min(earliest_start, predecessors[step].empty() ? 0 : predecessors[step].back() + 1);
    }
    return is_bottleneck;
}

/// Joins steps into chains, which come out in an order that can run.
std::vector<Task> make_tasks(const std::vector<Indices>& predecessors, size_t begin, size_t end) {
    const auto inner_predecessors = [&](size_t step) {
        return std::span(std::ranges::lower_bound(predecessors[step], begin), predecessors[step].end());
    };
    std::vector<int> successor_counts(end - begin);
    for (size_t step = begin; step < end; ++step) {
        for (const size_t earlier : inner_predecessors(step)) {
            ++successor_counts[earlier - begin];
        }
    }
    std::vector<Task> tasks;
    Indices task_of(end - begin);
    for (size_t step = begin; step < end; ++step) {
        const std::span<const size_t> before = inner_predecessors(step);
        if (before.size() == 1 && successor_counts[before[0] - begin] == 1) {
            task_of[step - begin] = task_of[before[0] - begin];
            tasks[task_of[step - begin]].steps.push_back(step);
            continue;
        }
        task_of[step - begin] = tasks.size();
        for (const size_t earlier : before) {
            tasks[task_of[earlier - begin]].successors.push_back(tasks.size());
        }
        tasks.push_back({.steps = {step}, .predecessor_count = static_cast<int>(before.size())});
    }
    return tasks;
}

double cycles_of(std::span<const Work> works, const Task& task, int threads) {
    double total = 0;
    for (const size_t step : task.steps) {
        const Work& work = works[step];
        const double alone = std::max(work.operations / kOperationsPerCycle, work.bytes / kBytesPerCycle);
        const double sharers = std::min<double>(threads, alone / ThreadPool::kCyclesPerThread);
        total += kCyclesPerStep + (sharers >= 2 ? alone / sharers + kCyclesToShareWork : alone);
    }
    return total;
}

/// Puts the critical path first.
std::vector<Task> by_priority(std::span<const Work> works, std::vector<Task> tasks) {
    std::vector<double> path_to_end(tasks.size());
    for (size_t task = tasks.size(); task-- > 0;) {
        for (const size_t successor : tasks[task].successors) {
            path_to_end[task] = std::max(path_to_end[task], path_to_end[successor]);
        }
        path_to_end[task] += cycles_of(works, tasks[task], 1);
    }
    Indices order(tasks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t task) { return path_to_end[task]; });
    Indices rank(tasks.size());
    for (size_t position = 0; position < order.size(); ++position) {
        rank[order[position]] = position;
    }
    std::vector<Task> sorted;
    for (const size_t task : order) {
        Indices& successors = sorted.emplace_back(std::move(tasks[task])).successors;
        std::ranges::transform(successors, successors.begin(), [&](size_t successor) { return rank[successor]; });
        std::ranges::sort(successors);
    }
    return sorted;
}

/// Plays the region through, giving each task in turn to the runner that is free first, and compares that with running
/// its steps one after another on all threads.
bool concurrency_pays(std::span<const Work> works, const Region& region, int threads) {
    std::vector<double> runner_free_at(region.runners);
    std::vector<double> ready_at(region.tasks.size());
    double sequential = 0;
    for (size_t index = 0; index < region.tasks.size(); ++index) {
        const Task& task = region.tasks[index];
        double& clock = *std::ranges::min_element(runner_free_at);
        clock = std::max(clock, ready_at[index]) + cycles_of(works, task, threads / region.runners) + kCyclesPerStep;
        for (const size_t successor : task.successors) {
            ready_at[successor] = std::max(ready_at[successor], clock);
        }
        sequential += cycles_of(works, task, threads);
    }
    return std::ranges::max(runner_free_at) + kCyclesToShareWork < kRequiredShare * sequential;
}

}  // namespace

std::vector<Region> find_concurrent_regions(const Plan& plan, FunctionRef<Work(size_t step)> work_of,
                                            ExecutionMode mode, const ThreadPool& pool) {
    if (mode == ExecutionMode::kSequential || pool.runner_count() == 1) {
        return {};
    }
    const std::vector<Indices> predecessors = find_predecessors(plan);
    const std::vector<bool> is_bottleneck = find_bottlenecks(predecessors);
    std::vector<Work> works(plan.steps.size());
    std::vector<Region> regions;
    for (size_t begin = 0; begin < plan.steps.size();) {
        size_t end = begin;
        while (end < plan.steps.size() && !is_bottleneck[end] && end - begin < kLongestRegion) {
            ++end;
        }
        Region region{begin, end, make_tasks(predecessors, begin, end)};
        for (size_t step = begin; step < end && region.tasks.size() > 1; ++step) {
            works[step] = work_of(step);
        }
        region.tasks = by_priority(works, std::move(region.tasks));
        region.runners = std::min(pool.runner_count(), static_cast<int>(region.tasks.size()));
        if (region.runners > 1 &&
            (mode == ExecutionMode::kParallel || concurrency_pays(works, region, pool.thread_count()))) {
            regions.push_back(std::move(region));
        }
        begin = std::max(end, begin + 1);
    }
    return regions;
}

}  // namespace sardonyx
