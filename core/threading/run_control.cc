#include "core/threading/run_control.h"

#include <ctime>
#include <utility>

#include "core/fail.h"
#include "core/memory/memory_account.h"
#include "core/threading/checkpoint.h"

namespace sardonyx {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPollInterval{20};

struct ThreadState {
    RunControl* control = nullptr;
    std::int64_t unchecked_cycles = 0;
};

thread_local ThreadState thread_state;

/// Only as fine as the scheduler's tick, but cheap enough to read before every step of a tiny model.
std::chrono::nanoseconds coarse_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

void checkpoint(std::int64_t cycles) {
    ThreadState& state = thread_state;
    if (state.control == nullptr) {
        return;
    }
    state.unchecked_cycles += std::min(cycles, kCyclesPerCheck);
    if (state.unchecked_cycles >= kCyclesPerCheck) {
        state.unchecked_cycles = 0;
        state.control->check();
    }
}

RunControl::Scope::Scope(RunControl* control) : outer_(std::exchange(thread_state.control, control)) {}

RunControl::Scope::~Scope() {
    thread_state.control = outer_;
}

void RunControl::poll_current() noexcept {
    if (RunControl* control = current()) {
        control->poll();
    }
}

RunControl::RunControl(const RunLimits& limits) : limits_(limits) {
    if (limits.is_interrupted) {
        next_poll_ = coarse_time() + kPollInterval;
    }
}

RunControl* RunControl::current() noexcept {
    return thread_state.control;
}

void RunControl::check() {
    if (limits_.is_cancelled.load(std::memory_order_relaxed)) {
        fail(ErrorCode::kCancelled, "the run was cancelled");
    }
    if (limits_.deadline != Clock::time_point::max() && Clock::now() >= limits_.deadline) {
        fail(ErrorCode::kDeadlineExceeded, "the run passed its deadline");
    }
    poll();
    if (is_interrupted_.load(std::memory_order_acquire)) {
        std::rethrow_exception(interruption_);
    }
}

void RunControl::poll() noexcept {
    if (!limits_.is_interrupted || std::this_thread::get_id() != caller_ || coarse_time() < next_poll_) {
        return;
    }
    try {
        // The function may run a signal's handler, whose work is no part of this run.
        const Scope no_control(nullptr);
        const MemoryAccount::Scope no_account(nullptr);
        if (limits_.is_interrupted()) {
            fail(ErrorCode::kCancelled, "the run was interrupted");
        }
        next_poll_ = coarse_time() + kPollInterval;
    } catch (...) {
        next_poll_ = std::chrono::nanoseconds::max();
        interruption_ = std::current_exception();
        is_interrupted_.store(true, std::memory_order_release);
    }
}

}  // namespace sardonyx
