#pragma once

#include <exception>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "runtime/profiling/diagnostics.h"

namespace onnx_run {

/// What `test --output-dir` keeps of one case. It replaces an earlier record as a whole, or not at all.
class CaseRecord {
public:
    /// Makes the folder at once, so that it shows which case was running if the process dies.
    explicit CaseRecord(std::filesystem::path folder);

    void add_outputs(const std::filesystem::path& data_set, std::span<const sardonyx::ValueInfo> declared,
                     std::span<const sardonyx::Value> outputs);

    /// `data_set` is empty for a failure of the case itself.
    void add_error(const std::filesystem::path& data_set, const std::string& message);

    void add_profile(std::string_view trace);

    /// Throws if any of the files could not be written.
    void write(const std::filesystem::path& case_folder);

private:
    void add(const std::filesystem::path& name, std::string_view contents);

    std::filesystem::path folder_;
    sardonyx::diagnostics::FileSet files_;
    std::exception_ptr failure_;  // Of writing, which must not be recorded as the model's.
};

}  // namespace onnx_run
