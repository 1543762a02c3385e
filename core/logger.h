#pragma once

#include <string_view>

#include "sardonyx/environment.h"

namespace sardonyx {

/// Writes a session's messages to standard error.
class Logger {
public:
    explicit Logger(LogLevel threshold = LogLevel::kWarning) : threshold_(threshold) {}

    /// Lets a caller skip composing a long message that nobody would see.
    [[nodiscard]] bool wants(LogLevel level) const { return level >= threshold_; }

    void write(LogLevel level, std::string_view message) const;

private:
    LogLevel threshold_;
};

}  // namespace sardonyx
