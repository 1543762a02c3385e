#pragma once

#include <deque>
#include <mutex>
#include <stop_token>
#include <vector>

#include "core/function_ref.h"
#include "sardonyx/batcher.h"
#include "serving/batching_rules.h"

namespace sardonyx::serving {

struct Request {
    Inputs inputs;
    std::vector<std::string> output_names;
    RunCallback callback;
    std::stop_token stop;
    std::int64_t rows = 0;  ///< Zero if it must run alone.
    size_t bytes = 0;
};

using Requests = std::vector<Request>;

/// The requests that wait, in their order. Any thread may use it.
class RequestQueue {
public:
    RequestQueue(const BatcherOptions& options, const BatchingRules& rules, int runners)
        : options_(options), rules_(rules), idle_runners_(runners) {}

    /// False if it is full. If a runner is idle, this calls `wake_runner`, and queues nothing if that throws.
    bool push(Request request, FunctionRef<void()> wake_runner);

    /// Removes the requests that have been stopped.
    Requests take_stopped();

    /// The oldest, and those that can run with it. Empty if none waits, and the calling runner is then idle.
    Requests take_batch();

    /// Tells how long the requests of a run took together.
    void note_run(std::span<const Request> requests, double seconds);

    [[nodiscard]] BatcherStatistics statistics() const;

private:
    template <typename Predicate>
    void move_out(Requests& taken, const Predicate& is_wanted);

    BatcherOptions options_;
    const BatchingRules& rules_;

    mutable std::mutex mutex_;
    std::deque<Request> waiting_;
    int idle_runners_;
    size_t bytes_ = 0;
    double seconds_per_byte_ = 0;  // Of input, in recent runs.
    BatcherStatistics statistics_;
};

}  // namespace sardonyx::serving
