#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "sardonyx/export.h"

namespace sardonyx {

/// The least severe messages that reach standard error.
enum class LogLevel : std::uint8_t { kVerbose = 0, kInfo = 1, kWarning = 2, kError = 3, kFatal = 4 };

/// What sessions have in common. Most programs need none: a session made without one uses the default environment.
/// Copies refer to the same environment, and it may be destroyed before its sessions.
class SARDONYX_API Environment {
public:
    Environment();
    Environment(const Environment&) = default;
    Environment& operator=(const Environment&) = default;
    ~Environment() = default;

    static Environment default_environment();

    /// The level of sessions made from now on whose options set none. It starts as `kWarning`.
    void set_log_level(LogLevel level);
    [[nodiscard]] LogLevel log_level() const;

private:
    struct State;

    std::shared_ptr<State> state_;
};

/// The library's version, as `major.minor.patch`.
SARDONYX_API std::string_view version() noexcept;

}  // namespace sardonyx
