#pragma once

#include <fmt/core.h>

#include <string>

#include "sardonyx/error.h"

namespace sardonyx {

[[noreturn]] void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws an `Error` with a formatted message.
template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    throw_formatted(code, format, fmt::make_format_args(arguments...));
}

/// Throws `kInvalidArgument` unless `condition` holds. The arguments are evaluated either way, so keep them cheap.
template <typename... Arguments>
void require(bool condition, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    if (!condition) [[unlikely]] {
        throw_formatted(ErrorCode::kInvalidArgument, format, fmt::make_format_args(arguments...));
    }
}

/// Called in a handler: throws what was caught as an `Error`, with `context` in front of its message.
[[noreturn]] void rethrow_with_context(const std::string& context);

}  // namespace sardonyx
