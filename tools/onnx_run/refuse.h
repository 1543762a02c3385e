#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace onnx_run {

/// Stops a command, or one test case, with a message for the user.
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    throw std::runtime_error(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

}  // namespace onnx_run
