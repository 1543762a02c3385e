#include "core/threading/job_queue.h"

#include <unistd.h>

#include <deque>
#include <system_error>
#include <thread>

#include "core/fail.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

struct JobQueue::State {
    int max_threads = 1;
    ForkSafeMutex mutex;
    std::deque<std::function<void()>> jobs;
    int threads = 0;
    pid_t process = getpid();

    /// Empty when there is none, and the calling thread must then end.
    std::function<void()> take_job() {
        const std::lock_guard lock(mutex);
        if (jobs.empty()) {
            --threads;
            return nullptr;
        }
        std::function<void()> job = std::move(jobs.front());
        jobs.pop_front();
        return job;
    }

    void serve() {
        while (const std::function<void()> job = take_job()) {
            job();
        }
    }
};

JobQueue::JobQueue(int max_threads) : state_(std::make_shared<State>()) {
    state_->max_threads = max_threads;
}

void JobQueue::submit(std::function<void()> job) {
    std::deque<std::function<void()>> inherited;
    const std::lock_guard lock(state_->mutex);
    if (state_->process != getpid()) {
        // A forked child has none of the threads, and the waiting jobs are its parent's.
        state_->process = getpid();
        state_->threads = 0;
        inherited.swap(state_->jobs);
    }
    if (state_->threads < state_->max_threads) {
        try {
            std::thread(&State::serve, state_).detach();
            ++state_->threads;
        } catch (const std::system_error& error) {
            if (state_->threads == 0) {
                fail(ErrorCode::kOutOfMemory, "cannot start a thread: {}", error.what());
            }
        }
    }
    state_->jobs.push_back(std::move(job));
}

}  // namespace sardonyx
