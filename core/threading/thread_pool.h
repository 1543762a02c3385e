#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "core/function_ref.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

class Team;

/// A part of a parallel loop.
struct WorkRange {
    std::int64_t begin;
    std::int64_t end;

    /// Below the pool's thread count, and different for parts of one loop that run at the same time. It picks a
    /// thread's share of scratch memory.
    int thread;
};

/// The threads that work on one operator, and those that run operators side by side. One team does both, so the two
/// kinds of work can never keep more threads busy than the larger count. A forked child starts a team of its own.
class ThreadPool {
public:
    /// Long enough to bridge the gap between runs that follow each other at once.
    static constexpr std::chrono::microseconds kUsualSpin{100};

    /// Less work than this many cycles is not worth handing to another thread, whose cache does not hold the data.
    static constexpr std::int64_t kCyclesPerThread = 8000;

    /// Both counts include the caller, so a pool of one starts no thread. An idle worker sleeps after `spin`.
    explicit ThreadPool(int thread_count, int runner_count = 1, std::chrono::microseconds spin = kUsualSpin);
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    /// The most threads that share one loop.
    [[nodiscard]] int thread_count() const { return thread_count_; }

    /// The most operators of one run that execute at once.
    [[nodiscard]] int runner_count() const { return runner_count_; }

    /// Runs `body` over parts that cover [0, count), and returns when all are done.
    ///
    /// `item_cost` is roughly the processor cycles that one item takes. It decides how many threads are worth using
    /// and how small a part may be. The caller takes part and only idle workers join it, so the loop finishes when it
    /// is nested and when other loops are running. The first exception reaches the caller.
    ///
    /// Thread `n` starts on the `n`th equal share of the items. So a kernel should number its items in the order of
    /// their memory, and have a multiple of the threads unless there are many.
    void parallel_for(std::int64_t count, std::int64_t item_cost, FunctionRef<void(WorkRange)> body);

    /// Calls `runner` with each number below `count`, on as many threads as are idle. One thread may get them all, in
    /// turn.
    void start_runners(int count, FunctionRef<void(int)> runner);

    /// Lends the calling thread to other threads' loops until `is_done` returns true.
    void assist_until(FunctionRef<bool()> is_done);

    /// While one of these lives, idle workers expect another loop and spin for longer.
    class StayAwake {
    public:
        explicit StayAwake(ThreadPool& pool);
        StayAwake(const StayAwake&) = delete;
        StayAwake& operator=(const StayAwake&) = delete;
        ~StayAwake();

    private:
        Team& team_;
    };

private:
    [[nodiscard]] std::unique_ptr<Team> start_team() const;
    void abandon_team();
    Team& team();
    void share_out(std::int64_t count, std::int64_t item_cost, int wanted, bool is_long,
                   FunctionRef<void(WorkRange)> body);

    int thread_count_;
    int runner_count_;
    std::chrono::microseconds spin_;
    std::unique_ptr<Team> team_;
    std::atomic<int> forks_;  // The `fork_depth` of the process that the team's threads are in.
    ForkSafeMutex restart_mutex_;
};

}  // namespace sardonyx
