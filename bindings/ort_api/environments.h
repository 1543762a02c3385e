#pragma once

#include <cstddef>
#include <mutex>

#include "sardonyx/environment.h"

namespace sardonyx::ort {

using LoggingFunction = void (*)(void* argument, int level, const char* category, const char* log_id,
                                 const char* code_location, const char* message);

LogLevel log_level_from(int number);
LogCallback log_callback_from(LoggingFunction function, void* argument);

/// An environment that can be given an arena after it is made, as the ABI has it.
class GrowingEnvironment {
public:
    GrowingEnvironment(const EnvironmentOptions& options, bool has_threads)
        : options_(options), environment_(options), has_threads_(has_threads) {}

    [[nodiscard]] Environment current() const;
    [[nodiscard]] bool has_threads() const { return has_threads_; }

    /// Sessions that exist stay in the environment that they were made in.
    void add_arena(std::size_t limit);

private:
    mutable std::mutex mutex_;
    EnvironmentOptions options_;
    Environment environment_;
    bool has_threads_;
    bool has_arena_ = false;
};

}  // namespace sardonyx::ort
