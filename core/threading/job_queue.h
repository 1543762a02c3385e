#pragma once

#include <functional>
#include <memory>

namespace sardonyx {

/// Runs jobs in the background, in the order in which they came. Its threads start when there is work and end when
/// there is none, and nothing waits for them, so a job may own the queue.
class JobQueue {
public:
    explicit JobQueue(int max_threads);

    /// The job must not throw. If this throws, the job will not run.
    void submit(std::function<void()> job);

private:
    struct State;

    std::shared_ptr<State> state_;
};

}  // namespace sardonyx
