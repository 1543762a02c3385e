#include "core/thread_pool.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <system_error>
#include <thread>

#include "core/aligned_memory.h"
#include "core/fail.h"
#include "core/rounding.h"

namespace sardonyx {
namespace {

using std::int64_t;
using Clock = std::chrono::steady_clock;

/// Less work than this is not worth handing to another thread, whose cache does not hold the data.
constexpr int64_t kCyclesPerThread = 8000;

/// Several parts for each thread let a fast one relieve a slow one.
constexpr int64_t kPartsPerThread = 16;
constexpr int64_t kCyclesPerPart = 4000;

/// Long enough to bridge a serial node within a run, and the gap between runs that follow each other at once.
constexpr auto kSpinDuringRun = std::chrono::milliseconds(2);
constexpr auto kSpinAfterRun = std::chrono::microseconds(100);

/// Waits a moment. It gives up the core now and then, in case the thread that it waits for needs it.
class Spinner {
public:
    /// Returns true when it yielded, which is rarely enough to look at the clock.
    bool pause() {
        constexpr unsigned kSpinsPerYield = 512;
        if (++spins_ % kSpinsPerYield == 0) {
            std::this_thread::yield();
            return true;
        }
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
        return false;
    }

private:
    unsigned spins_ = 0;
};

/// One call of `parallel_for`. Each participant starts on a contiguous share, so that consecutive operators tend to
/// find their data in the same core's cache, and then helps with the others' shares.
class Loop {
public:
    Loop(int64_t count, int64_t part_size, int participants, FunctionRef<void(WorkRange)> body)
        : part_size_(part_size), share_count_(std::min(participants, kMaxShares)), body_(body) {
        const int64_t parts = ceil_divide(count, part_size);
        for (int index = 0; index < share_count_; ++index) {
            shares_[index].next = parts * index / share_count_ * part_size;
            shares_[index].end = std::min(count, parts * (index + 1) / share_count_ * part_size);
        }
    }

    void take_part(int thread) noexcept {
        try {
            for (int visited = 0; visited < share_count_; ++visited) {
                drain(shares_[(thread + visited) % share_count_], thread);
            }
        } catch (...) {
            if (!failed_.exchange(true)) {
                failure_ = std::current_exception();
            }
        }
    }

    void rethrow_failure() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

private:
    static constexpr int kMaxShares = 64;

    // Left uninitialised, and so not `std::atomic`, because most loops use only the first few.
    struct alignas(kAlignment) Share {
        int64_t next;
        int64_t end;
    };

    void drain(Share& share, int thread) {
        while (!failed_.load(std::memory_order_relaxed)) {
            const int64_t begin = std::atomic_ref(share.next).fetch_add(part_size_, std::memory_order_relaxed);
            if (begin >= share.end) {
                return;
            }
            body_({.begin = begin, .end = std::min(begin + part_size_, share.end), .thread = thread});
        }
    }

    std::array<Share, kMaxShares> shares_;
    int64_t part_size_;
    int share_count_;
    FunctionRef<void(WorkRange)> body_;
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

/// A thread and its mailbox. A caller reserves an idle worker, offers it a loop, and withdraws the offer if it
/// finishes before the worker has started. So nobody ever waits for a thread that is asleep, descheduled or gone.
class alignas(kAlignment) Worker {
public:
    Worker(int thread_index, const std::atomic<int>& active_runs)
        : active_runs_(active_runs), thread_([this, thread_index] { serve(thread_index); }) {}

    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    ~Worker() {
        post(State::kStopped);
        thread_.join();
    }

    bool try_offer(Loop& loop) {
        Loop* unreserved = nullptr;
        if (!loop_.compare_exchange_strong(unreserved, &loop, std::memory_order_acquire)) {
            return false;
        }
        post(State::kOffered);
        return true;
    }

    /// Returns once this worker no longer touches `loop`.
    void release_from(const Loop& loop) {
        if (loop_.load(std::memory_order_relaxed) != &loop) {
            return;
        }
        State offered = State::kOffered;
        if (!state_.compare_exchange_strong(offered, State::kIdle)) {
            Spinner spinner;
            while (state_.load(std::memory_order_acquire) == State::kWorking) {
                spinner.pause();
            }
        }
        loop_.store(nullptr, std::memory_order_release);
    }

private:
    // As wide as a futex, so that waiting needs no shared table.
    enum class State : int { kIdle, kAsleep, kOffered, kWorking, kStopped };  // NOLINT(performance-enum-size)

    void post(State state) {
        if (state_.exchange(state) == State::kAsleep) {
            state_.notify_one();
        }
    }

    void serve(int thread_index) {
        while (true) {
            State state = await_post();
            if (state == State::kStopped) {
                return;
            }
            if (state_.compare_exchange_strong(state, State::kWorking)) {
                loop_.load(std::memory_order_relaxed)->take_part(thread_index);
                state_.store(State::kIdle, std::memory_order_release);
            }
        }
    }

    State await_post() {
        Spinner spinner;
        Clock::time_point idle_since = Clock::now();
        while (true) {
            State state = state_.load(std::memory_order_acquire);
            if (state == State::kOffered || state == State::kStopped) {
                return state;
            }
            if (spinner.pause() && has_spun_enough(idle_since) &&
                state_.compare_exchange_strong(state, State::kAsleep)) {
                state_.wait(State::kAsleep);
                idle_since = Clock::now();
            }
        }
    }

    [[nodiscard]] bool has_spun_enough(Clock::time_point idle_since) const {
        const bool in_run = active_runs_.load(std::memory_order_relaxed) > 0;
        return Clock::now() - idle_since > (in_run ? kSpinDuringRun : kSpinAfterRun);
    }

    std::atomic<Loop*> loop_ = nullptr;
    std::atomic<State> state_ = State::kIdle;
    const std::atomic<int>& active_runs_;
    std::thread thread_;
};

}  // namespace

struct ThreadPool::Crew {
    pid_t process = getpid();
    std::atomic<int> active_runs = 0;
    std::deque<Worker> workers;
};

ThreadPool::ThreadPool(int thread_count) : thread_count_(thread_count), crew_(std::make_unique<Crew>()) {
    try {
        for (int thread = 1; thread < thread_count; ++thread) {
            crew_->workers.emplace_back(thread, crew_->active_runs);
        }
    } catch (const std::system_error& error) {
        fail(ErrorCode::kOutOfMemory, "cannot start {} threads: {}", thread_count, error.what());
    }
}

ThreadPool::~ThreadPool() {
    if (crew_->process != getpid()) {
        // A forked child has none of the threads, and joining them would hang.
        [[maybe_unused]] const Crew* abandoned = crew_.release();
    }
}

void ThreadPool::parallel_for(int64_t count, int64_t item_cost, FunctionRef<void(WorkRange)> body) {
    if (count <= 0) {
        return;
    }
    item_cost = std::max<int64_t>(item_cost, 1);
    const int64_t worthwhile_threads = count / ceil_divide(kCyclesPerThread, item_cost);
    const int participants = static_cast<int>(std::min<int64_t>(thread_count_, worthwhile_threads));
    if (participants <= 1) {
        body({.begin = 0, .end = count, .thread = 0});
        return;
    }

    const int64_t part_size =
        std::max(ceil_divide(kCyclesPerPart, item_cost), count / (participants * kPartsPerThread));
    Loop loop(count, part_size, participants, body);
    int joined = 1;
    auto unasked = crew_->workers.begin();
    for (; unasked != crew_->workers.end() && joined < participants; ++unasked) {
        joined += unasked->try_offer(loop) ? 1 : 0;
    }
    loop.take_part(0);
    std::for_each(crew_->workers.begin(), unasked, [&](Worker& worker) { worker.release_from(loop); });
    loop.rethrow_failure();
}

ThreadPool::StayAwake::StayAwake(ThreadPool& pool) : pool_(pool) {
    pool_.crew_->active_runs.fetch_add(1, std::memory_order_relaxed);
}

ThreadPool::StayAwake::~StayAwake() {
    pool_.crew_->active_runs.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace sardonyx
