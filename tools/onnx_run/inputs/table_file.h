#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/session.h"
#include "tools/onnx_run/command_line.h"

namespace onnx_run {

struct TableFlags {
    std::vector<std::string> columns;  ///< Each is `[INPUT=]COLUMN,...`.
    std::string separator;
    std::string decimal_mark;
    bool no_header = false;

    void declare(Flags& flags);
};

/// Reads CSV whose rows are a batch. It must hold the first `required_count` of the inputs, and may hold the others.
std::vector<sardonyx::NamedValue> read_table(std::string_view text, std::string_view extension,
                                             std::span<const sardonyx::ValueInfo> declared, std::size_t required_count,
                                             const TableFlags& flags);

}  // namespace onnx_run
