#pragma once

#include <fmt/core.h>

#include <cstdio>

namespace onnx_run {

/// Goes to standard error, whatever the form of the report.
template <typename... Arguments>
void warn(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
    fmt::print(stderr, "onnx_run: warning: {}\n", fmt::vformat(format, fmt::make_format_args(arguments...)));
}

}  // namespace onnx_run
