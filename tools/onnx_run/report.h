#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "tools/onnx_run/json.h"

namespace onnx_run {

/// What a verb has to say. A verb gives both forms, and standard output gets one: the text as it comes, or one JSON
/// object at the end.
class Report {
public:
    Report(std::string_view command, bool is_json);

    [[nodiscard]] bool is_json() const { return is_json_; }

    template <typename... Arguments>
    void print(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) const {
        write(fmt::vformat(format, fmt::make_format_args(arguments...)));
    }

    void set(std::string_view key, Json value);

    /// Names the files that the verb wrote.
    void wrote(const std::vector<std::string>& paths);

    /// Throws if standard output could not be written.
    void finish();

private:
    void write(std::string_view text) const;

    bool is_json_;
    Json fields_;
};

}  // namespace onnx_run
