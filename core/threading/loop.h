#pragma once

#include <atomic>
#include <cstdint>
#include <exception>

#include "core/function_ref.h"
#include "core/memory/memory_account.h"
#include "core/threading/run_control.h"
#include "core/threading/thread_pool.h"

namespace sardonyx {

/// Runs a range on the calling thread. It is cut up only if there is a run that may have to stop.
void run_stoppably(WorkRange range, std::int64_t item_cost, FunctionRef<void(WorkRange)> body);

/// One call of `parallel_for`, cut into an equal *share* for each thread, and each share into a few *parts*.
///
///     | share 0       | share 1       | share 2       |
///     |   :   :   :   |   :   :   :   |   :   :   :   |
///
/// A thread takes the same share of every loop, and so finds in its own cache what it wrote in the step before. It
/// takes the parts from the front. One that has finished takes the parts of others from the back.
class Loop {
public:
    /// Enough for a fast thread to relieve a slow one.
    static constexpr int kMostParts = 16;

    Loop(std::int64_t count, std::int64_t item_cost, int shares, FunctionRef<void(WorkRange)> body);

    [[nodiscard]] int shares() const { return shares_; }

    /// In each share. It is a power of two, and some parts may be empty.
    [[nodiscard]] int parts() const { return parts_; }

    /// Under the limits of the run that made the loop. Does nothing once any part has thrown.
    void run_part(int share, int part, int thread) noexcept;

    void rethrow_failure() const;

private:
    std::int64_t count_;
    std::int64_t item_cost_;
    int shares_;
    int parts_;
    FunctionRef<void(WorkRange)> body_;
    RunControl* control_ = RunControl::current();
    MemoryAccount* account_ = MemoryAccount::current();
    std::atomic<bool> has_failed_ = false;
    std::exception_ptr failure_;
};

}  // namespace sardonyx
