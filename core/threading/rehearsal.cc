#include "core/threading/rehearsal.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

namespace sardonyx {
namespace {

using Clock = std::chrono::steady_clock;
using Duration = Rehearsal::Duration;

thread_local Rehearsal* current_rehearsal = nullptr;

/// The times of a share's parts that nobody has taken yet.
using Parts = std::deque<Duration>;

/// The share that a thread takes its next part from, in the order of `LoopBoard`. Null if it has done all that it will.
Parts* next_share(std::vector<Parts>& shares, size_t thread) {
    if (!shares[thread].empty()) {
        return &shares[thread];
    }
    for (size_t bit = 1; bit < shares.size(); bit *= 2) {
        if ((thread ^ bit) < shares.size() && !shares[thread ^ bit].empty()) {
            return &shares[thread ^ bit];
        }
    }
    const auto unfinished = std::ranges::find_if_not(shares, &Parts::empty);
    return thread == 0 && unfinished != shares.end() ? &*unfinished : nullptr;
}

/// When the last thread would finish.
Duration play_through(std::vector<Parts> shares) {
    std::vector<Duration> free_at(shares.size());
    Duration end{};
    while (true) {
        const auto earliest = std::ranges::min_element(free_at);
        if (*earliest == Duration::max()) {
            return end;
        }
        const auto thread = static_cast<size_t>(earliest - free_at.begin());
        if (Parts* parts = next_share(shares, thread); parts == nullptr) {
            end = std::exchange(*earliest, Duration::max());
        } else if (parts == &shares[thread]) {
            *earliest += parts->front();
            parts->pop_front();
        } else {
            *earliest += parts->back();
            parts->pop_back();
        }
    }
}

}  // namespace

Rehearsal::Rehearsal() : outer_(std::exchange(current_rehearsal, this)) {}

Rehearsal::~Rehearsal() {
    current_rehearsal = outer_;
}

Rehearsal* Rehearsal::current() {
    return current_rehearsal;
}

void Rehearsal::run(Loop& loop) {
    const Clock::time_point start = Clock::now();
    const bool is_nested = std::exchange(is_in_loop_, true);
    std::vector<Parts> shares(loop.shares());
    Duration work{};
    for (int share = 0; share < loop.shares(); ++share) {
        for (int part = 0; part < loop.parts(); ++part) {
            const Clock::time_point before = Clock::now();
            loop.run_part(share, part, share);
            work += shares[share].emplace_back(Clock::now() - before);
        }
    }
    is_in_loop_ = is_nested;
    // A nested loop finds no thread idle.
    if (!is_nested) {
        findings_.saving += work - play_through(std::move(shares));
        findings_.overhead += Clock::now() - start - work;
    }
}

Rehearsal::Findings Rehearsal::take_findings() {
    return std::exchange(findings_, {});
}

}  // namespace sardonyx
