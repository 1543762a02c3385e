#include "tools/onnx_run/test_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>
#include <utility>

#include "sardonyx/sardonyx.h"
#include "tools/onnx_run/binding.h"
#include "tools/onnx_run/comparison.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;
using sardonyx::NamedValue;
using sardonyx::Session;

constexpr std::string_view kModelFile = "model.onnx";
constexpr std::string_view kDataSetPrefix = "test_data_set_";

/// The entries whose names start with `prefix`, by name.
std::vector<fs::path> list_folder(const fs::path& folder, std::string_view prefix = "") {
    std::error_code error;
    const fs::directory_iterator listing(folder, error);
    if (error) {
        refuse("cannot read the folder '{}': {}", folder.string(), error.message());
    }
    std::vector<fs::path> entries;
    for (const fs::path& entry : listing) {
        if (entry.filename().string().starts_with(prefix)) {
            entries.push_back(entry);
        }
    }
    std::ranges::sort(entries);
    return entries;
}

/// Reads `input_0.pb`, `input_1.pb` and so on, or the same for another role.
std::vector<NamedValue> load_values(const fs::path& data_set, std::string_view role,
                                    std::span<const sardonyx::ValueInfo> declared) {
    std::vector<fs::path> files = list_folder(data_set, fmt::format("{}_", role));
    std::erase_if(files, [](const fs::path& file) { return file.extension() != ".pb"; });
    // Sorting by length as well puts 10 after 9.
    std::ranges::stable_sort(files, {}, [](const fs::path& file) { return file.native().size(); });

    std::vector<NamedValue> values;
    values.reserve(files.size());
    for (const fs::path& file : files) {
        values.push_back(load_declared(file, declared, values.size()));
    }
    return values;
}

void check_data_set(const Session& session, const fs::path& data_set) {
    std::vector<NamedValue> inputs = load_values(data_set, "input", accepted_inputs(session));
    std::vector<NamedValue> expected = load_values(data_set, "output", session.outputs());
    if (expected.size() != session.outputs().size()) {
        refuse("found {} output files, but the model's outputs are {}", expected.size(), list_names(session.outputs()));
    }
    name_by_position(inputs, accepted_inputs(session), "input");
    name_by_position(expected, session.outputs(), "output");

    const std::vector<sardonyx::Value> actual = session.run(inputs);
    for (std::size_t index = 0; index < actual.size(); ++index) {
        const std::string& name = session.outputs()[index].name;
        const auto wanted = std::ranges::find(expected, name, &NamedValue::name);
        if (wanted == expected.end()) {
            refuse("no file holds output '{}'", name);
        }
        if (const auto difference = find_difference(actual[index], wanted->value)) {
            refuse("output '{}': {}", name, *difference);
        }
    }
}

void check_case(const fs::path& folder, const sardonyx::SessionOptions& options) {
    const Session session(folder / kModelFile, options);
    const std::vector<fs::path> data_sets = list_folder(folder, kDataSetPrefix);
    if (data_sets.empty()) {
        refuse("there is no {}N folder to check the model against", kDataSetPrefix);
    }
    for (const fs::path& data_set : data_sets) {
        try {
            check_data_set(session, data_set);
        } catch (const std::exception& error) {
            refuse("{}: {}", data_set.filename().string(), error.what());
        }
    }
}

/// Walks folders, and counts the cases in them as it runs each.
class CaseRunner {
public:
    explicit CaseRunner(const sardonyx::SessionOptions& options) : options_(options) {}

    void run_tree(const fs::path& root) {
        const int earlier_count = passed_ + failed_;
        visited_.clear();
        visit(root);
        if (passed_ + failed_ == earlier_count) {
            record_failure(root, fmt::format("no test cases: no folder at or below it holds a {}", kModelFile));
        }
    }

    [[nodiscard]] int passed() const { return passed_; }
    [[nodiscard]] int failed() const { return failed_; }

private:
    void visit(const fs::path& folder) {
        try {
            // A case that has lost its model is still a case, and fails.
            if (!list_folder(folder, kDataSetPrefix).empty() || fs::exists(folder / kModelFile)) {
                check_case(folder, options_);
                ++passed_;
            } else if (visited_.insert(fs::canonical(folder)).second) {
                visit_subfolders(folder);
            }
        } catch (const std::exception& error) {
            record_failure(folder, error.what());
        }
    }

    void visit_subfolders(const fs::path& folder) {
        for (const fs::path& entry : list_folder(folder)) {
            if (fs::is_directory(entry)) {
                visit(entry);
            }
        }
    }

    void record_failure(const fs::path& folder, std::string_view cause) {
        ++failed_;
        fmt::print("FAIL {}: {}\n", folder.string(), cause);
        std::fflush(stdout);
    }

    const sardonyx::SessionOptions& options_;
    std::set<fs::path> visited_;  // Symbolic links can form a cycle.
    int passed_ = 0;
    int failed_ = 0;
};

}  // namespace

bool run_test_cases(const std::vector<std::string>& folders, const sardonyx::SessionOptions& options) {
    CaseRunner runner(options);
    for (const std::string& folder : folders) {
        runner.run_tree(folder);
    }
    fmt::print("{} passed, {} failed\n", runner.passed(), runner.failed());
    return runner.failed() == 0;
}

}  // namespace onnx_run
