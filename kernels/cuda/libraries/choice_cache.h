#pragma once

#include <cstddef>
#include <map>
#include <utility>

namespace sardonyx::cuda {

/// Keeps what a library chose for the problems that were met most recently. A recorded graph knows a call by the
/// identity of that choice, so all of a model's layers must fit. It serves one thread at a time.
template <typename Problem, typename Choice>
class ChoiceCache {
public:
    /// It holds at least so many, and at most twice as many.
    explicit ChoiceCache(std::size_t capacity) : capacity_(capacity) {}

    /// Null if there is none. The pointer is good until the next call.
    const Choice* find(const Problem& problem) {
        if (const auto known = recent_.find(problem); known != recent_.end()) {
            return &known->second;
        }
        const auto old = older_.find(problem);
        return old != older_.end() ? &remember(problem, old->second) : nullptr;
    }

    /// Of two choices for one problem the first stays, so that their work has one identity.
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a reference could point into the map that is dropped.
    const Choice& remember(const Problem& problem, Choice choice) {
        if (recent_.size() == capacity_ && !recent_.contains(problem)) {
            older_ = std::exchange(recent_, {});
        }
        return recent_.try_emplace(problem, std::move(choice)).first->second;
    }

private:
    std::size_t capacity_;

    // When the recent ones fill their map they become the older ones, and the older ones are forgotten.
    std::map<Problem, Choice> recent_;
    std::map<Problem, Choice> older_;
};

}  // namespace sardonyx::cuda
