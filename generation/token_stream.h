#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>

#include "sardonyx/generator.h"

namespace sardonyx::generation {

/// What passes from the thread that makes a step to a request's owner.
struct TokenStream {
    std::atomic<bool> is_cancelled = false;

    std::mutex mutex;  ///< For the rest.
    std::deque<GeneratedToken> tokens;
    GenerationSummary summary;
    std::exception_ptr error;
};

}  // namespace sardonyx::generation
