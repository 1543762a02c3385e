#include "core/threading/thread_pool.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "core/memory/memory_account.h"
#include "core/platform/cpu_features.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"
#include "core/threading/run_control.h"

namespace sardonyx {
namespace {

using std::int64_t;
using Clock = std::chrono::steady_clock;

/// Several parts for each thread let a fast one relieve a slow one.
constexpr int64_t kPartsPerThread = 16;
/// Taking a part is an atomic operation on a shared line, of up to 200 cycles. That is then at most 5% of the part.
constexpr int64_t kCyclesPerPart = 4000;

/// Long enough to bridge a serial node within a run.
constexpr std::chrono::microseconds kSpinDuringRun{2000};

/// How often a thread that has spun enough looks at something that cannot wake it.
constexpr std::chrono::microseconds kNap{50};

/// What an item counts for towards the next check. The cost of a tiny one leaves out finding it, which may be most.
int64_t checked_cost(int64_t item_cost) {
    constexpr int64_t kLeastCost = 32;
    return std::max(item_cost, kLeastCost);
}

int64_t items_per_check(int64_t item_cost) {
    return std::max<int64_t>(kCyclesPerCheck / checked_cost(item_cost), 1);
}

/// Runs a whole loop on the calling thread. It is cut into parts only if there is a run that may have to stop.
void run_serially(int64_t count, int64_t item_cost, FunctionRef<void(WorkRange)> body) {
    const bool is_long = count > items_per_check(item_cost);
    if (is_long && RunControl::current() != nullptr) {
        for_each_stretch(count, checked_cost(item_cost), [&](int64_t begin, int64_t end) { body({begin, end, 0}); });
    } else {
        body({.begin = 0, .end = count, .thread = 0});
    }
    checkpoint(is_long ? kCyclesPerCheck : count * item_cost);
}

/// A thread that waits for others may be the only one that can notice an interrupt.
void poll_while_waiting() {
    if (RunControl* control = RunControl::current()) {
        control->poll();
    }
}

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
    Loop(int64_t count, int64_t item_cost, int64_t part_size, int participants, FunctionRef<void(WorkRange)> body)
        : item_cost_(item_cost), part_size_(part_size), share_count_(std::min(participants, kMaxShares)), body_(body) {
        const int64_t parts = ceil_divide(count, part_size);
        for (int index = 0; index < share_count_; ++index) {
            shares_[index].next = parts * index / share_count_ * part_size;
            shares_[index].end = std::min(count, parts * (index + 1) / share_count_ * part_size);
        }
    }

    void take_part(int thread) noexcept {
        const RunControl::Scope watched(control_);
        const MemoryAccount::Scope counted(account_);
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

    void run_alone() const { run_serially(shares_[share_count_ - 1].end, item_cost_, body_); }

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
            checkpoint(part_size_ * checked_cost(item_cost_));
        }
    }

    std::array<Share, kMaxShares> shares_;
    int64_t item_cost_;
    int64_t part_size_;
    int share_count_;
    FunctionRef<void(WorkRange)> body_;
    RunControl* control_ = RunControl::current();
    MemoryAccount* account_ = MemoryAccount::current();
    std::atomic<bool> failed_ = false;
    std::exception_ptr failure_;
};

/// How long idle threads spin.
struct SpinPolicy {
    std::chrono::microseconds spin;
    std::atomic<int> active_runs = 0;

    [[nodiscard]] bool has_run_out(Clock::time_point idle_since) const {
        const bool in_run = spin.count() > 0 && active_runs.load(std::memory_order_relaxed) > 0;
        return Clock::now() - idle_since > (in_run ? std::max(spin, kSpinDuringRun) : spin);
    }
};

/// How loops reach one thread. A caller reserves an idle mailbox, offers a loop, and withdraws the offer if it finishes
/// before the thread has started. So nobody ever waits for a thread that is asleep, descheduled or gone.
class alignas(kAlignment) Mailbox {
public:
    bool try_reserve() {
        return !is_reserved_.load(std::memory_order_relaxed) && !is_reserved_.exchange(true, std::memory_order_acquire);
    }

    void unreserve() { is_reserved_.store(false, std::memory_order_release); }

    /// If the mailbox is idle, it becomes the first of the chain `offered`.
    bool try_offer(Loop& loop, int thread, Mailbox*& offered) {
        if (!try_reserve()) {
            return false;
        }
        next_offered_ = std::exchange(offered, this);
        loop_ = &loop;
        thread_ = thread;
        post(State::kOffered);
        return true;
    }

    /// Waits until the mailbox's thread no longer touches the loop, and returns the next mailbox of the chain.
    Mailbox* release() {
        State offered = State::kOffered;
        if (!state_.compare_exchange_strong(offered, State::kIdle)) {
            Spinner spinner;
            while (state_.load(std::memory_order_acquire) == State::kWorking) {
                if (spinner.pause()) {
                    poll_while_waiting();
                }
            }
        }
        Mailbox* next = next_offered_;
        unreserve();
        return next;
    }

    void stop() { post(State::kStopped); }

    // The rest is for the mailbox's own thread.

    [[nodiscard]] bool is_stopped() const { return state_.load(std::memory_order_acquire) == State::kStopped; }

    /// Returns whether there was one.
    bool serve_offer() {
        State state = state_.load(std::memory_order_relaxed);
        if (state != State::kOffered || !state_.compare_exchange_strong(state, State::kWorking)) {
            return false;
        }
        loop_->take_part(thread_);
        state_.store(State::kIdle, std::memory_order_release);
        return true;
    }

    void sleep_until_posted() {
        State idle = State::kIdle;
        if (state_.compare_exchange_strong(idle, State::kAsleep)) {
            state_.wait(State::kAsleep);
        }
    }

private:
    // As wide as a futex, so that waiting needs no shared table.
    enum class State : int { kIdle, kAsleep, kOffered, kWorking, kStopped };  // NOLINT(performance-enum-size)

    void post(State state) {
        if (state_.exchange(state) == State::kAsleep) {
            state_.notify_one();
        }
    }

    std::atomic<bool> is_reserved_ = false;
    std::atomic<State> state_ = State::kIdle;
    Loop* loop_ = nullptr;
    int thread_ = 0;
    Mailbox* next_offered_ = nullptr;
};

class Worker {
public:
    explicit Worker(const SpinPolicy& spin_policy) : thread_([this, &spin_policy] { serve(spin_policy); }) {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    ~Worker() {
        mailbox.stop();
        thread_.join();
    }

    Mailbox mailbox;

private:
    void serve(const SpinPolicy& spin_policy) {
        Spinner spinner;
        Clock::time_point idle_since = Clock::now();
        while (!mailbox.is_stopped()) {
            if (mailbox.serve_offer()) {
                idle_since = Clock::now();
            } else if (spinner.pause() && spin_policy.has_run_out(idle_since)) {
                mailbox.sleep_until_posted();
                idle_since = Clock::now();
            }
        }
    }

    std::thread thread_;
};

/// A mailbox for a thread that is waiting for something else. It is reserved whenever no guest holds it.
struct GuestSlot {
    GuestSlot() { mailbox.try_reserve(); }

    Mailbox mailbox;
    std::atomic<bool> is_taken = false;
};

}  // namespace

struct ThreadPool::Team {
    pid_t process = getpid();
    int cores = available_cores();
    SpinPolicy spin_policy;
    std::deque<Worker> workers;
    std::deque<GuestSlot> guest_slots;

    explicit Team(std::chrono::microseconds spin) : spin_policy{spin} {}

    /// Runs at the same time share out the cores. A worker beyond them would take one from a caller, and then be waited
    /// for whenever it was descheduled.
    [[nodiscard]] int threads_for_one_run(int wanted) const {
        const int runs = spin_policy.active_runs.load(std::memory_order_relaxed);
        return runs > 1 && runs + std::ssize(workers) > cores ? std::min(wanted, ceil_divide(cores, runs)) : wanted;
    }

    /// Runs a loop with up to `participants` threads. A long loop is kept from guests, which must soon leave.
    void run(Loop& loop, int participants, bool is_long) {
        int joined = 1;
        Mailbox* offered = nullptr;
        for (auto worker = workers.begin(); worker != workers.end() && joined < participants; ++worker) {
            joined += worker->mailbox.try_offer(loop, joined, offered) ? 1 : 0;
        }
        for (auto slot = guest_slots.begin(); !is_long && slot != guest_slots.end() && joined < participants; ++slot) {
            joined += slot->mailbox.try_offer(loop, joined, offered) ? 1 : 0;
        }
        if (offered == nullptr) {
            loop.run_alone();
            return;
        }
        loop.take_part(0);
        while (offered != nullptr) {
            offered = offered->release();
        }
        loop.rethrow_failure();
    }
};

ThreadPool::ThreadPool(int thread_count, int runner_count, std::chrono::microseconds spin)
    : thread_count_(thread_count), runner_count_(runner_count), team_(std::make_unique<Team>(spin)) {
    const int team_size = std::max(thread_count, runner_count);
    team_->guest_slots.resize(runner_count - 1);
    try {
        for (int thread = 1; thread < team_size; ++thread) {
            team_->workers.emplace_back(team_->spin_policy);
        }
    } catch (const std::system_error& error) {
        fail(ErrorCode::kOutOfMemory, "cannot start {} threads: {}", team_size, error.what());
    }
}

ThreadPool::~ThreadPool() {
    if (team_->process != getpid()) {
        // A forked child has none of the threads, and joining them would hang.
        [[maybe_unused]] const Team* abandoned = team_.release();
    }
}

void ThreadPool::parallel_for(int64_t count, int64_t item_cost, FunctionRef<void(WorkRange)> body) {
    if (count <= 0) {
        return;
    }
    item_cost = std::max<int64_t>(item_cost, 1);
    const int64_t worthwhile_threads = count / ceil_divide(kCyclesPerThread, item_cost);
    const int wanted = static_cast<int>(std::min<int64_t>(thread_count_, worthwhile_threads));
    const int participants = wanted > 1 ? team_->threads_for_one_run(wanted) : wanted;
    if (participants <= 1) {
        run_serially(count, item_cost, body);
        return;
    }
    const int64_t part_size = std::clamp(count / (participants * kPartsPerThread),
                                         ceil_divide(kCyclesPerPart, item_cost), items_per_check(item_cost));
    Loop loop(count, item_cost, part_size, participants, body);
    team_->run(loop, participants, false);
}

void ThreadPool::start_runners(int count, FunctionRef<void(int)> runner) {
    const auto body = [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            runner(static_cast<int>(index));
        }
    };
    Loop loop(count, 1, 1, count, body);
    team_->run(loop, team_->threads_for_one_run(count), true);
}

void ThreadPool::assist_until(FunctionRef<bool()> is_done) {
    auto slot = team_->guest_slots.begin();
    while (slot != team_->guest_slots.end() && slot->is_taken.exchange(true, std::memory_order_acquire)) {
        ++slot;
    }
    const bool has_slot = slot != team_->guest_slots.end();
    if (has_slot) {
        slot->mailbox.unreserve();
    }
    Spinner spinner;
    Clock::time_point idle_since = Clock::now();
    while (!is_done() || (has_slot && !slot->mailbox.try_reserve())) {
        if (has_slot && slot->mailbox.serve_offer()) {
            idle_since = Clock::now();
        } else if (spinner.pause()) {
            poll_while_waiting();
            if (team_->spin_policy.has_run_out(idle_since)) {
                std::this_thread::sleep_for(kNap);
            }
        }
    }
    if (has_slot) {
        slot->is_taken.store(false, std::memory_order_release);
    }
}

ThreadPool::StayAwake::StayAwake(ThreadPool& pool) : pool_(pool) {
    pool_.team_->spin_policy.active_runs.fetch_add(1, std::memory_order_relaxed);
}

ThreadPool::StayAwake::~StayAwake() {
    pool_.team_->spin_policy.active_runs.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace sardonyx
