#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sardonyx/session.h"
#include "tools/onnx_run/command_line.h"
#include "tools/onnx_run/inputs/image_file.h"
#include "tools/onnx_run/inputs/table_file.h"

namespace onnx_run {

struct Inputs {
    std::vector<sardonyx::NamedValue> values;
    std::size_t first_random = 0;  ///< Those before it come from files.
    std::uint32_t seed = 0;

    /// Reports the type and shape of each.
    void describe(Report& report, std::string_view key = "inputs") const;
};

/// The flags that say what a model is fed.
struct InputFlags {
    std::vector<std::string> files;  ///< Each is `[NAME=]FILE`.
    std::string data_set;
    std::vector<std::string> shapes;  ///< Each is `[NAME=]SHAPE`.
    std::uint32_t seed = 0;
    std::string encoding = "UTF-8";
    TableFlags table;
    ImageFlags image;

    void declare(Flags& flags);

    /// Only those that say how to read a file.
    void declare_formats(Flags& flags);

    [[nodiscard]] Inputs gather(const sardonyx::Session& session) const;
};

}  // namespace onnx_run
