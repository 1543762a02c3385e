#pragma once

#include <cstddef>
#include <map>
#include <utility>

#include "core/function_ref.h"

namespace sardonyx::cuda {

/// Keeps what a library chose for the problems that were met most recently, at least `kCapacity` of them. A recorded
/// graph knows a call by the identity of that choice, so a model's layers must all fit. It serves one thread at a time.
template <typename Problem, typename Choice, std::size_t kCapacity>
class ChoiceCache {
public:
    Choice find_or_make(const Problem& problem, FunctionRef<Choice()> make) {
        if (const auto found = recent_.find(problem); found != recent_.end()) {
            return found->second;
        }
        const auto old = older_.find(problem);
        Choice choice = old != older_.end() ? old->second : make();
        if (recent_.size() == kCapacity) {
            older_ = std::exchange(recent_, {});
        }
        recent_.emplace(problem, choice);
        return choice;
    }

private:
    // When the recent ones fill their map they become the older ones, and the older ones are forgotten.
    std::map<Problem, Choice> recent_;
    std::map<Problem, Choice> older_;
};

}  // namespace sardonyx::cuda
