#include "core/logger.h"

#include <fmt/core.h>

#include <array>
#include <cstdio>

namespace sardonyx {

void Logger::write(LogLevel level, std::string_view message) const {
    static constexpr std::array<std::string_view, 5> kLevelNames{"verbose", "info", "warning", "error", "fatal"};
    if (!wants(level)) {
        return;
    }
    // One write, so that the lines of concurrent runs do not interleave.
    const std::string line = fmt::format("sardonyx {}: {}\n", kLevelNames[static_cast<std::size_t>(level)], message);
    std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace sardonyx
