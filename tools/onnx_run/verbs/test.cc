#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/inputs/data_sets.h"
#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/session_flags.h"
#include "tools/onnx_run/values/case_record.h"
#include "tools/onnx_run/values/comparison.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;
using sardonyx::NamedValue;
using sardonyx::Session;

struct Case {
    fs::path folder;
    std::vector<std::string> failures;
    fs::path record_folder;  ///< Empty unless outputs are recorded.
    std::map<std::string, int> providers;
    Json fallbacks = Json::array();
    Json data_sets = Json::array();
};

/// Adds the cases at or below a folder. One that cannot be read is a case that has failed.
void find_cases(const fs::path& folder, std::set<fs::path>& visited, std::vector<Case>& cases) {
    try {
        // A case that has lost its model is still a case, and fails.
        if (!list_folder(folder, kDataSetPrefix).empty() || fs::exists(folder / kModelFile)) {
            cases.push_back({folder});
        } else if (visited.insert(fs::canonical(folder)).second) {  // Symbolic links can form a cycle.
            for (const fs::path& entry : list_folder(folder)) {
                if (fs::is_directory(entry)) {
                    find_cases(entry, visited, cases);
                }
            }
        }
    } catch (const std::exception& error) {
        cases.push_back({folder, {error.what()}});
    }
}

std::vector<Case> find_cases(const std::vector<std::string>& roots) {
    std::vector<Case> cases;
    for (const std::string& root : roots) {
        const std::size_t earlier_count = cases.size();
        std::set<fs::path> visited;
        find_cases(root, visited, cases);
        if (cases.size() == earlier_count) {
            cases.push_back({root, {fmt::format("no test cases: no folder at or below it holds a {}", kModelFile)}});
        }
    }
    return cases;
}

void assign_record_folders(std::vector<Case>& cases, const fs::path& root) {
    std::set<fs::path> names;
    for (Case& each : cases) {
        const fs::path name = fs::weakly_canonical(each.folder).filename();
        if (!names.insert(name).second) {
            refuse("two cases are called '{}', so their outputs cannot go to one folder", name.string());
        }
        each.record_folder = root / name;
    }
}

Json case_to_json(const Case& checked) {
    return {{"path", checked.folder.string()},
            {"passed", checked.failures.empty()},
            {"error", checked.failures.empty() ? Json() : Json(checked.failures.front())},
            {"providers", checked.providers},
            {"fallbacks", checked.fallbacks},
            {"data_sets", checked.data_sets}};
}

class TestVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("DIR", folders_, "A case in ONNX's backend-test layout, or a folder with cases at any depth");
        tolerance_.declare(flags);
        flags.option("-o,--output-dir", "DIR", output_folder_,
                     "Record the outputs and a profile there, and compare nothing");
        session_flags_.declare_for_running(flags);
        flags.example("test cases --optimization-level basic");
        flags.example("test cases --provider cuda --rtol 1e-2 --json");
    }

    bool execute(Report& report) override {
        const sardonyx::SessionOptions options = session_flags_.options();
        std::vector<Case> cases = find_cases(folders_);
        if (!output_folder_.empty()) {
            assign_record_folders(cases, output_folder_);
        }
        std::size_t failed = 0;
        Progress progress;
        for (std::size_t index = 0; index < cases.size(); ++index) {
            Case& current = cases[index];
            progress.show(current.folder.filename().string(),
                          static_cast<double>(index) / static_cast<double>(cases.size()));
            if (current.failures.empty()) {
                check_case(current, options);
            }
            for (const std::string& failure : current.failures) {
                progress.erase();
                report.print("FAIL {}: {}\n", current.folder.string(), failure);
            }
            failed += current.failures.empty() ? 0 : 1;
        }
        progress.erase();
        report.print("{} passed, {} failed\n", cases.size() - failed, failed);
        report.set("passed", cases.size() - failed);
        report.set("failed", failed);
        report.set("cases", json_array(cases, case_to_json));
        return failed == 0;
    }

private:
    void check_case(Case& current, const sardonyx::SessionOptions& options) const {
        std::optional<CaseRecord> record;
        if (!output_folder_.empty()) {
            record.emplace(current.record_folder);
        }
        try {
            const Session session(current.folder / kModelFile, options);
            current.providers = count_nodes_by_provider(session);
            current.fallbacks = list_fallbacks(session);
            const std::vector<fs::path> data_sets = list_numbered(current.folder, kDataSetPrefix);
            if (data_sets.empty()) {
                refuse("there is no {}N folder to check the model against", kDataSetPrefix);
            }
            for (const fs::path& data_set : data_sets) {
                check_data_set(current, session, data_set, record);
            }
            if (record) {
                record->add_profile(trace_run(session, data_sets.front()));
            }
        } catch (const std::exception& error) {
            current.failures.emplace_back(error.what());
            if (record) {
                record->add_error("", error.what());
            }
        }
        try {
            if (record) {
                record->write(current.folder);
            }
        } catch (const std::exception& error) {
            current.failures.emplace_back(error.what());
        }
    }

    void check_data_set(Case& current, const Session& session, const fs::path& data_set,
                        std::optional<CaseRecord>& record) const {
        const std::string name = data_set.filename().string();
        Comparison comparison(tolerance_);
        std::optional<std::string> failure;
        try {
            if (record) {
                record->add_outputs(name, session.outputs(), run(session, data_set));
            } else {
                failure = find_wrong_output(session, data_set, comparison);
            }
        } catch (const std::exception& error) {
            failure = error.what();
        }
        if (failure && record) {
            record->add_error(name, *failure);
        }
        if (failure) {
            current.failures.push_back(name + ": " + *failure);
        }
        current.data_sets.push_back({{"name", name},
                                     {"passed", !failure},
                                     {"error", failure},
                                     {"max_absolute_error", comparison.max_absolute_error()}});
    }

    [[nodiscard]] std::vector<sardonyx::Value> run(const Session& session, const fs::path& data_set) const {
        std::vector<NamedValue> inputs = load_data_set(data_set, "input", accepted_inputs(session));
        name_by_position(inputs, accepted_inputs(session), "input");
        return session.run(inputs, {}, session_flags_.run_options());
    }

    /// In a run of its own, because a provider may work differently while it is timed.
    [[nodiscard]] std::string trace_run(const Session& session, const fs::path& data_set) const {
        sardonyx::diagnostics::start_trace(session);
        try {
            std::ignore = run(session, data_set);
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the data set has reported it already.
        }
        return sardonyx::diagnostics::take_trace(session);
    }

    std::optional<std::string> find_wrong_output(const Session& session, const fs::path& data_set,
                                                 Comparison& comparison) const {
        std::vector<NamedValue> expected = load_data_set(data_set, "output", session.outputs());
        if (expected.size() != session.outputs().size()) {
            refuse("found {} output files, but the model's outputs are {}", expected.size(),
                   list_names(session.outputs()));
        }
        name_by_position(expected, session.outputs(), "output");

        const std::vector<sardonyx::Value> actual = run(session, data_set);
        std::optional<std::string> first_failure;
        for (std::size_t index = 0; index < actual.size(); ++index) {
            const std::string& name = session.outputs()[index].name;
            const auto wanted = std::ranges::find(expected, name, &NamedValue::name);
            if (wanted == expected.end()) {
                refuse("no file holds output '{}'", name);
            }
            const auto difference = comparison.find_difference(actual[index], wanted->value);
            if (difference && !first_failure) {
                first_failure = fmt::format("output '{}': {}", name, *difference);
            }
        }
        return first_failure;
    }

    std::vector<std::string> folders_;
    Tolerance tolerance_;
    std::string output_folder_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_test_verb() {
    return std::make_unique<TestVerb>();
}

}  // namespace onnx_run
