#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "sardonyx/run_options.h"

namespace sardonyx {

/// What a `RunOptions` holds.
struct RunLimits {
    std::atomic<bool> is_cancelled = false;
    std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
    std::function<bool()> is_interrupted;
};

struct RunOptions::State : RunLimits {};

/// Watches the limits of one run.
class RunControl {
public:
    /// Makes the thread's checkpoints answer to a control, or to none, in place of any other. A
    /// parallel loop lends it to the threads that join.
    class Scope {
    public:
        explicit Scope(RunControl* control);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        RunControl* outer_;
    };

    /// Is made on the thread that called `run`.
    explicit RunControl(const RunLimits& limits);

    /// Null if the thread has none.
    static RunControl* current() noexcept;

    /// Throws if the run must stop. Any of its threads may call this.
    void check();

    /// Only the caller's thread may ask about an interrupt, so it does this while it waits for the others. They learn
    /// of one at their next check.
    void poll() noexcept;

    /// The same for the thread's own control, if it has one.
    static void poll_current() noexcept;

private:
    const RunLimits& limits_;
    std::thread::id caller_ = std::this_thread::get_id();
    std::chrono::nanoseconds next_poll_{};
    std::exception_ptr interruption_;
    std::atomic<bool> is_interrupted_ = false;
};

}  // namespace sardonyx
