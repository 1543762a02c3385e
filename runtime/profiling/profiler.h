#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>

#include "core/threading/fork_safe_mutex.h"
#include "runtime/execution/execution_context.h"

namespace sardonyx {

/// The calls and runs of one profile. Any thread may add to it.
class Trace final : public CallObserver {
public:
    void observe(FunctionRef<Call()> describe, Clock::time_point start, Clock::time_point end) override;
    void observe_run(Clock::time_point start, Clock::time_point end);

    /// In Chrome's trace event format. The graph that the calls refer to must still exist.
    [[nodiscard]] std::string to_json();

    /// The events that came when it was full.
    [[nodiscard]] size_t dropped() const { return dropped_; }

private:
    struct Event {
        std::optional<Call> call;  ///< Absent for a whole run.
        Clock::time_point start;
        Clock::time_point end;
        int thread;
        std::optional<Clock::duration> saving;  ///< In a rehearsal, what the threads would have taken off its time.
    };

    void add(Event event);

    Clock::time_point origin_ = Clock::now();
    ForkSafeMutex mutex_;
    std::deque<Event> events_;
    std::atomic<size_t> dropped_ = 0;
};

/// Switches a session's profiling on and off. Any thread may use it.
class Profiler {
public:
    explicit Profiler(const Logger& logger) : logger_(logger) {}
    Profiler(const Profiler&) = delete;
    Profiler& operator=(const Profiler&) = delete;

    /// Writes a profile that was not ended.
    ~Profiler();

    void start(const std::filesystem::path& path);

    /// If the file cannot be written, profiling goes on and nothing is lost.
    std::filesystem::path end();

    /// Starts a profile that goes to no file.
    void start_in_memory();

    /// Ends a profile, and gives its text in place of writing it.
    std::string take();

    /// Null while profiling is off.
    std::shared_ptr<Trace> trace();

private:
    void begin(std::filesystem::path path);
    void finish(std::unique_lock<ForkSafeMutex> lock);

    const Logger& logger_;
    std::atomic<bool> is_on_ = false;  // Spares a run the mutex.
    ForkSafeMutex mutex_;
    std::filesystem::path path_;
    std::shared_ptr<Trace> trace_;
};

}  // namespace sardonyx
