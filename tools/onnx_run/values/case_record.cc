#include "tools/onnx_run/values/case_record.h"

#include <fmt/core.h>

#include "tools/onnx_run/inputs/data_sets.h"
#include "tools/onnx_run/values/output_files.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kErrorFile = "error.txt";
constexpr std::string_view kProfileFile = "profile.json";

}  // namespace

CaseRecord::CaseRecord(fs::path folder) : folder_(std::move(folder)) {
    std::error_code ignored;  // `write` reports it.
    fs::create_directories(folder_, ignored);
}

void CaseRecord::add(const fs::path& name, std::string_view contents) {
    try {
        make_folder((folder_ / name).parent_path());
        files_.add(folder_ / name, contents);
    } catch (const std::exception&) {
        failure_ = failure_ ? failure_ : std::current_exception();
    }
}

void CaseRecord::add_outputs(const fs::path& data_set, std::span<const sardonyx::ValueInfo> declared,
                             std::span<const sardonyx::Value> outputs) {
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        add(data_set / fmt::format("output_{}.pb", index),
            sardonyx::diagnostics::encode_pb({declared[index].name, outputs[index]}));
    }
}

void CaseRecord::add_error(const fs::path& data_set, const std::string& message) {
    add(data_set / kErrorFile, message + "\n");
}

void CaseRecord::add_profile(std::string_view trace) {
    add(kProfileFile, trace);
}

void CaseRecord::write(const fs::path& case_folder) {
    if (failure_) {
        std::rethrow_exception(failure_);
    }
    files_.remove(folder_ / kErrorFile);
    files_.remove(folder_ / kProfileFile);
    // Beside a model, the outputs are the expected ones, which a run that fails must not take away.
    std::error_code ignored;
    const bool is_a_case = fs::equivalent(folder_, case_folder, ignored) || fs::exists(folder_ / kModelFile);
    for (const fs::path& data_set : list_folder(folder_, kDataSetPrefix)) {
        if (!fs::is_directory(data_set)) {
            continue;
        }
        files_.remove(data_set / kErrorFile);
        for (const fs::path& output : list_folder(data_set, "output_")) {
            if (!is_a_case && output.extension() == ".pb") {
                files_.remove(output);
            }
        }
    }
    files_.publish();
}

}  // namespace onnx_run
