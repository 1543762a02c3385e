#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "core/function_ref.h"
#include "core/threading/loop_board.h"

namespace sardonyx {

/// The workers of a `ThreadPool` in one process, and the boards that they watch.
///
/// Usually there is one loop at a time. It goes on the first board, and worker `n` takes its share `n`. Loops that are
/// nested, or come from several callers, go on further boards, and idle workers then take any share that is unmanned.
class Team {
public:
    /// `size` includes the caller.
    Team(int size, std::chrono::microseconds spin);
    Team(const Team&) = delete;
    Team& operator=(const Team&) = delete;
    ~Team();

    void begin_run() { active_runs_.fetch_add(1, std::memory_order_relaxed); }
    void end_run() { active_runs_.fetch_sub(1, std::memory_order_relaxed); }

    /// Runs at the same time share out the cores.
    [[nodiscard]] int threads_for_one_run(int wanted) const;

    /// A long loop is kept from threads that only assist, since they must soon leave. False if no board is free.
    bool try_run(Loop& loop, bool is_long);

    void assist_until(FunctionRef<bool()> is_done);

private:
    using Clock = std::chrono::steady_clock;

    static constexpr int kBoards = 16;

    /// For each board, the last loop that a thread has looked at.
    using SeenEpochs = std::array<std::uint64_t, kBoards>;

    struct alignas(kAlignment) Bed {
        std::atomic<int> is_asleep = 0;  // As wide as a futex, so that waiting needs no shared table.
    };

    /// A worker beyond these would take a core from a caller, and then be waited for whenever it was descheduled.
    [[nodiscard]] int last_welcome_worker() const;
    [[nodiscard]] bool has_spun_enough(Clock::time_point idle_since) const;

    void serve(int worker);
    void sleep(int worker, SeenEpochs& seen);

    /// A thread that only assists has the number 0. Returns whether it found anything to do.
    bool help(int worker, SeenEpochs& seen);
    bool help_anywhere(LoopBoard& board, LoopBoard::Notice notice, int worker);

    bool wake(int worker);
    void wake_below(int worker, int shares);
    void wake_any(int count);
    void stop();

    std::chrono::microseconds spin_;
    int cores_;
    std::deque<LoopBoard> boards_;
    std::vector<Bed> beds_;
    std::vector<std::thread> workers_;
    std::atomic<bool> is_stopping_ = false;
    alignas(kAlignment) std::atomic<unsigned> further_boards_ = 0;  // A bit for each in use, besides the first.
    alignas(kAlignment) std::atomic<int> active_runs_ = 0;
};

}  // namespace sardonyx
