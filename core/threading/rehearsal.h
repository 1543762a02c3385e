#pragma once

#include <chrono>

#include "core/threading/loop.h"

namespace sardonyx {

/// Shows how evenly work would split over more threads than the machine has cores.
///
/// While one lives, its thread runs each parallel loop alone, cut up as for the pool's threads, and times the parts. It
/// then plays the loop through as the pool would. That leaves out what the threads would lose to sharing memory.
class Rehearsal {
public:
    using Duration = std::chrono::steady_clock::duration;

    Rehearsal();
    Rehearsal(const Rehearsal&) = delete;
    Rehearsal& operator=(const Rehearsal&) = delete;
    ~Rehearsal();

    /// The calling thread's, or null.
    static Rehearsal* current();

    void run(Loop& loop);

    struct Findings {
        Duration saving{};    ///< How much sooner the loops would have ended on the pool's threads.
        Duration overhead{};  ///< What finding that out has taken.
    };

    /// Since the last call.
    Findings take_findings();

private:
    Rehearsal* outer_;
    bool is_in_loop_ = false;
    Findings findings_;
};

}  // namespace sardonyx
