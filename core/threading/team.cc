#include "core/threading/team.h"

#include <algorithm>
#include <bit>
#include <system_error>
#include <utility>

#include "core/fail.h"
#include "core/platform/cpu_features.h"
#include "core/rounding.h"
#include "core/threading/spinner.h"

namespace sardonyx {
namespace {

/// Long enough to bridge a serial node within a run.
constexpr std::chrono::microseconds kSpinDuringRun{2000};

/// How often a thread that has spun enough looks at something that cannot wake it.
constexpr std::chrono::microseconds kNap{50};

}  // namespace

Team::Team(int size, std::chrono::microseconds spin) : spin_(spin), cores_(available_cores()), beds_(size) {
    for (int board = 0; size > 1 && board < kBoards; ++board) {
        boards_.emplace_back(size);
    }
    try {
        workers_.reserve(size - 1);
        for (int worker = 1; worker < size; ++worker) {
            workers_.emplace_back(&Team::serve, this, worker);
        }
    } catch (const std::system_error& error) {
        stop();
        fail(ErrorCode::kOutOfMemory, "cannot start {} threads: {}", size, error.what());
    }
}

Team::~Team() {
    stop();
}

void Team::stop() {
    is_stopping_ = true;
    for (size_t worker = 1; worker <= workers_.size(); ++worker) {
        wake(static_cast<int>(worker));
    }
    std::ranges::for_each(workers_, &std::thread::join);
}

int Team::last_welcome_worker() const {
    const int runs = active_runs_.load(std::memory_order_relaxed);
    const auto workers = static_cast<int>(beds_.size()) - 1;
    return runs > 1 ? std::min(workers, threads_for_one_run(workers + 1) * runs - runs) : workers;
}

int Team::threads_for_one_run(int wanted) const {
    const int runs = active_runs_.load(std::memory_order_relaxed);
    return runs > 1 && runs + std::ssize(beds_) - 1 > cores_ ? std::min(wanted, ceil_divide(cores_, runs)) : wanted;
}

bool Team::has_spun_enough(Clock::time_point idle_since) const {
    const bool in_run = spin_.count() > 0 && active_runs_.load(std::memory_order_relaxed) > 0;
    return Clock::now() - idle_since > (in_run ? std::max(spin_, kSpinDuringRun) : spin_);
}

bool Team::try_run(Loop& loop, bool is_long) {
    const auto board = std::ranges::find_if(boards_, &LoopBoard::try_own);
    if (board == boards_.end()) {
        return false;
    }
    const unsigned bit = (1U << (board - boards_.begin())) & ~1U;
    const LoopBoard::Notice notice = board->post(loop, is_long);
    if (bit != 0) {
        further_boards_.fetch_or(bit);
    }
    if (further_boards_.load() == 0) {
        wake_below(0, loop.shares());
    } else {
        wake_any(loop.shares() - 1);
    }
    board->finish(notice);
    if (bit != 0) {
        further_boards_.fetch_and(~bit);
    }
    board->disown();
    return true;
}

void Team::serve(int worker) {
    SeenEpochs seen{};
    Spinner spinner;
    Clock::time_point idle_since = Clock::now();
    bool has_worked = false;
    while (!is_stopping_.load(std::memory_order_relaxed)) {
        if (help(worker, seen)) {
            has_worked = true;
        } else if (!spinner.pause()) {
            continue;
        } else if (std::exchange(has_worked, false)) {
            idle_since = Clock::now();
        } else if (has_spun_enough(idle_since)) {
            sleep(worker, seen);
            has_worked = true;
        }
    }
}

/// Whoever posts a loop or stops the team looks at the beds afterwards, so one of the two sides sees the other.
void Team::sleep(int worker, SeenEpochs& seen) {
    std::atomic<int>& is_asleep = beds_[worker].is_asleep;
    is_asleep = 1;
    bool has_news = is_stopping_;
    for (unsigned open = further_boards_ | 1; open != 0; open &= open - 1) {
        const int index = std::countr_zero(open);
        has_news |= boards_[index].notice().epoch != seen[index];
    }
    if (has_news) {
        is_asleep = 0;
    }
    is_asleep.wait(1);
}

bool Team::help(int worker, SeenEpochs& seen) {
    const unsigned further = further_boards_.load(std::memory_order_relaxed);
    bool has_helped = false;
    for (unsigned open = further | 1; open != 0; open &= open - 1) {
        const int index = std::countr_zero(open);
        const LoopBoard::Notice notice = boards_[index].notice();
        if (std::exchange(seen[index], notice.epoch) == notice.epoch || (worker == 0 && notice.is_long != 0)) {
            continue;
        }
        const auto shares = static_cast<int>(notice.shares);
        if (index == 0 && worker > 0 && worker < shares) {
            wake_below(worker, shares);
            has_helped |= boards_[index].try_help(notice, worker);
        }
        if (further != 0 && worker <= last_welcome_worker()) {
            has_helped |= help_anywhere(boards_[index], notice, worker);
        }
    }
    return has_helped;
}

/// Each thread starts at a place of its own, which is the same from loop to loop.
bool Team::help_anywhere(LoopBoard& board, LoopBoard::Notice notice, int worker) {
    const int others = static_cast<int>(notice.shares) - 1;
    bool has_helped = false;
    for (int turn = 0; turn < others; ++turn) {
        has_helped |= board.try_help(notice, 1 + (worker + others - 1 + turn) % others);
    }
    return has_helped;
}

bool Team::wake(int worker) {
    std::atomic<int>& is_asleep = beds_[worker].is_asleep;
    if (is_asleep.load() == 0 || is_asleep.exchange(0) == 0) {
        return false;
    }
    is_asleep.notify_one();
    return true;
}

/// Each thread wakes those that report to it.
void Team::wake_below(int worker, int shares) {
    const int first = LoopBoard::kFanOut * worker + 1;
    for (int next = first; next < std::min(first + LoopBoard::kFanOut, shares); ++next) {
        wake(next);
    }
}

/// With other loops about, a thread in that chain may be busy.
void Team::wake_any(int count) {
    const int last = last_welcome_worker();
    for (int worker = 1; worker <= last && count > 0; ++worker) {
        count -= wake(worker) ? 1 : 0;
    }
}

void Team::assist_until(FunctionRef<bool()> is_done) {
    SeenEpochs seen{};
    Spinner spinner;
    Clock::time_point idle_since = Clock::now();
    while (!is_done()) {
        if (!boards_.empty() && help(0, seen)) {
            idle_since = Clock::now();
        } else if (spinner.pause()) {
            RunControl::poll_current();
            if (has_spun_enough(idle_since)) {
                std::this_thread::sleep_for(kNap);
            }
        }
    }
}

}  // namespace sardonyx
