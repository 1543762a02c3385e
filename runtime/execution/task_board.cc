#include "runtime/execution/task_board.h"

#include <bit>

namespace sardonyx {
namespace {

constexpr size_t kWordBits = 64;
constexpr size_t kAnyTask = std::numeric_limits<size_t>::max();

std::uint64_t bit_of(size_t task) {
    return std::uint64_t{1} << task % kWordBits;
}

}  // namespace

void TaskBoard::run(const Region& region, ThreadPool& pool, FunctionRef<void(const Task&)> run_task) {
    unfinished_predecessors_.clear();
    ready_bits_.assign(region.tasks.size() / kWordBits + 1, 0);
    for (const Task& task : region.tasks) {
        const size_t index = unfinished_predecessors_.size();
        ready_bits_[index / kWordBits] |= task.predecessor_count == 0 ? bit_of(index) : 0;
        unfinished_predecessors_.push_back(task.predecessor_count);
    }
    unfinished_tasks_.store(region.tasks.size(), std::memory_order_relaxed);
    has_failed_.store(false, std::memory_order_relaxed);

    pool.start_runners(region.runners, [&](int /*runner*/) {
        try {
            work(region, pool, run_task);
        } catch (...) {
            has_failed_ = true;
            throw;
        }
    });
}

void TaskBoard::work(const Region& region, ThreadPool& pool, FunctionRef<void(const Task&)> run_task) {
    const auto is_over = [&] { return has_failed_ || unfinished_tasks_ == 0; };
    std::optional<size_t> next;
    while (!is_over()) {
        next = next ? next : claim(kAnyTask);
        if (next) {
            const Task& task = region.tasks[*next];
            run_task(task);
            next = finish(task);
        } else {
            pool.assist_until([&] { return is_over() || first_ready(kAnyTask); });
        }
    }
}

std::optional<size_t> TaskBoard::first_ready(size_t limit) {
    for (size_t word = 0; word < ready_bits_.size(); ++word) {
        if (const std::uint64_t bits = std::atomic_ref(ready_bits_[word]).load(std::memory_order_relaxed); bits != 0) {
            const size_t task = word * kWordBits + std::countr_zero(bits);
            return task < limit ? std::optional(task) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::optional<size_t> TaskBoard::claim(size_t limit) {
    while (const std::optional<size_t> task = first_ready(limit)) {
        const std::uint64_t bit = bit_of(*task);
        if ((std::atomic_ref(ready_bits_[*task / kWordBits]).fetch_and(~bit) & bit) != 0) {
            return task;
        }
    }
    return std::nullopt;
}

void TaskBoard::publish(size_t task) {
    std::atomic_ref(ready_bits_[task / kWordBits]).fetch_or(bit_of(task));
}

std::optional<size_t> TaskBoard::finish(const Task& task) {
    // This runner's cache holds the successors' inputs, so it keeps one of them unless a more urgent task is waiting.
    std::optional<size_t> kept;
    for (const size_t successor : task.successors) {
        if (std::atomic_ref(unfinished_predecessors_[successor]).fetch_sub(1) != 1) {
            continue;
        }
        if (kept) {
            publish(successor);
        } else {
            kept = successor;
        }
    }
    --unfinished_tasks_;
    const std::optional<size_t> urgent = claim(kept.value_or(kAnyTask));
    if (urgent && kept) {
        publish(*kept);
    }
    return urgent ? urgent : kept;
}

}  // namespace sardonyx
