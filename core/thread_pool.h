#pragma once

#include <cstdint>
#include <memory>

#include "core/function_ref.h"

namespace sardonyx {

/// A part of a parallel loop.
struct WorkRange {
    std::int64_t begin;
    std::int64_t end;

    /// Below the pool's thread count, and different for parts of one loop that run at the same time. It picks a
    /// thread's share of scratch memory.
    int thread;
};

/// The threads that work on one operator.
class ThreadPool {
public:
    /// `thread_count` includes the caller, so a pool of one starts no thread.
    explicit ThreadPool(int thread_count);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    [[nodiscard]] int thread_count() const { return thread_count_; }

    /// Runs `body` over parts that cover [0, count), and returns when all are done.
    ///
    /// `item_cost` is roughly the processor cycles that one item takes. It decides how many threads are worth using
    /// and how small a part may be. The caller takes part and only idle workers join it, so the loop finishes when it
    /// is nested, when other loops are running, and in a forked child. The first exception reaches the caller.
    void parallel_for(std::int64_t count, std::int64_t item_cost, FunctionRef<void(WorkRange)> body);

    /// While one of these lives, idle workers expect another loop and keep spinning. Otherwise they soon sleep.
    class StayAwake {
    public:
        explicit StayAwake(ThreadPool& pool);
        StayAwake(const StayAwake&) = delete;
        StayAwake& operator=(const StayAwake&) = delete;
        ~StayAwake();

    private:
        ThreadPool& pool_;
    };

private:
    struct Crew;

    int thread_count_;
    std::unique_ptr<Crew> crew_;
};

}  // namespace sardonyx
