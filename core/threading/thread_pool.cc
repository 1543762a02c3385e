#include "core/threading/thread_pool.h"

#include <algorithm>
#include <mutex>

#include "core/platform/process.h"
#include "core/rounding.h"
#include "core/threading/loop.h"
#include "core/threading/rehearsal.h"
#include "core/threading/team.h"

namespace sardonyx {
namespace {

using std::int64_t;

/// A loop that is worth sharing at all goes to every thread that would get this much. With fewer threads, the shares
/// would no longer be those whose data each has in its cache.
constexpr int64_t kCyclesPerShare = 1000;

}  // namespace

ThreadPool::ThreadPool(int thread_count, int runner_count, std::chrono::microseconds spin)
    : thread_count_(thread_count),
      runner_count_(runner_count),
      spin_(spin),
      team_(start_team()),
      forks_(fork_depth()) {}

ThreadPool::~ThreadPool() {
    if (forks_ != fork_depth()) {
        abandon_team();
    }
}

std::unique_ptr<Team> ThreadPool::start_team() const {
    return std::make_unique<Team>(std::max(thread_count_, runner_count_), spin_);
}

/// A forked child has none of the threads, and joining them would hang.
void ThreadPool::abandon_team() {
    [[maybe_unused]] const Team* abandoned = team_.release();
}

Team& ThreadPool::team() {
    if (forks_.load(std::memory_order_acquire) != fork_depth()) [[unlikely]] {
        const std::lock_guard lock(restart_mutex_);
        if (forks_.load(std::memory_order_relaxed) != fork_depth()) {
            abandon_team();
            team_ = start_team();
            forks_.store(fork_depth(), std::memory_order_release);
        }
    }
    return *team_;
}

void ThreadPool::parallel_for(int64_t count, int64_t item_cost, FunctionRef<void(WorkRange)> body) {
    if (count <= 0) {
        return;
    }
    item_cost = std::max<int64_t>(item_cost, 1);
    int shares = 1;
    if (thread_count_ > 1 && count >= 2 * ceil_divide(kCyclesPerThread, item_cost)) {
        const int64_t worthwhile = count / ceil_divide(kCyclesPerShare, item_cost);
        shares = static_cast<int>(std::min<int64_t>(thread_count_, worthwhile));
    }
    share_out(count, item_cost, shares, false, body);
}

void ThreadPool::start_runners(int count, FunctionRef<void(int)> runner) {
    share_out(count, kCyclesPerThread, std::min(count, runner_count_), true, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            runner(static_cast<int>(index));
        }
    });
}

void ThreadPool::share_out(int64_t count, int64_t item_cost, int wanted, bool is_long,
                           FunctionRef<void(WorkRange)> body) {
    if (const int shares = wanted > 1 ? team().threads_for_one_run(wanted) : 1; shares > 1) {
        Loop loop(count, item_cost, shares, body);
        Rehearsal* const rehearsal = Rehearsal::current();
        if (rehearsal != nullptr) {
            rehearsal->run(loop);
        }
        if (rehearsal != nullptr || team().try_run(loop, is_long)) {
            loop.rethrow_failure();
            return;
        }
    }
    run_stoppably({.begin = 0, .end = count, .thread = 0}, item_cost, body);
}

void ThreadPool::assist_until(FunctionRef<bool()> is_done) {
    team().assist_until(is_done);
}

ThreadPool::StayAwake::StayAwake(ThreadPool& pool) : team_(pool.team()) {
    team_.begin_run();
}

ThreadPool::StayAwake::~StayAwake() {
    team_.end_run();
}

}  // namespace sardonyx
