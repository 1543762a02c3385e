#include "tools/onnx_run/diff/non_finite.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/session_flags.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/values/output_files.h"
#include "tools/onnx_run/values/ranking.h"
#include "tools/onnx_run/values/summary.h"
#include "tools/onnx_run/values/value_json.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

using sardonyx::NamedValue;

constexpr int kDefaultTopCount = 5;

class RunVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file");
        flags.option("-o,--output-dir", "DIR", output_folder_, "Write the outputs to this folder");
        flags.choice("--output-format", {"npy", "pb", "csv"}, output_format_,
                     "Their format (default: npy where it fits)");
        flags.needs("--output-format", "--output-dir");
        flags.count("--top", 1, top_count_, "Show this many of the highest scores (default with --labels: 5)");
        flags.option("--labels", "FILE", labels_file_, "The names of the classes, one a line");
        flags.repeated("--fetch", "NAME", fetched_, "Treat a value inside the model as an output too");
        non_finite_.declare(flags);
        input_flags_.declare(flags);
        session_flags_.declare_all(flags);
        flags.example(
            "run resnet.onnx -i cat.jpg --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --labels labels.txt");
        flags.example("run forest.onnx -i customers.csv -o results --output-format csv");
    }

    bool execute(Report& report) override {
        const Stopwatch loading;
        sardonyx::SessionOptions options = session_flags_.options();
        for (const std::string& name : fetched_) {
            options.add_output(name);
        }
        const sardonyx::Session session(model_, options);
        const double load_ms = loading.milliseconds();

        const Inputs inputs = input_flags_.gather(session);
        const Stopwatch running;
        const std::vector<sardonyx::Value> results = session.run(inputs.values, {}, session_flags_.run_options());
        const double run_ms = running.milliseconds();
        sardonyx::diagnostics::FileSet files;
        if (!session_flags_.profile.empty()) {
            files.add(session_flags_.profile, sardonyx::diagnostics::take_trace(session));
        }

        report.print("{}: loaded in {:.1f} ms, first run in {:.2f} ms\n", model_, load_ms, run_ms);
        report.set("model", model_);
        report.set("providers", count_nodes_by_provider(session));
        report.set("load_ms", load_ms);
        report.set("first_run_ms", run_ms);
        inputs.describe(report);

        std::vector<NamedValue> outputs;
        outputs.reserve(results.size());
        for (const sardonyx::Value& result : results) {
            outputs.push_back({session.outputs()[outputs.size()].name, result});
        }
        report_outputs(outputs, report);
        if (!output_folder_.empty()) {
            add_output_files(outputs, output_folder_, output_format_, files);
        }
        report.wrote(files.publish());
        non_finite_.explain(model_, session_flags_, inputs.values, outputs, report);
        return true;
    }

private:
    void report_outputs(const std::vector<NamedValue>& outputs, Report& report) const {
        Json described = Json::array();
        for (const auto& [name, value] : outputs) {
            report.print("output {}: {}\n{}", name, type_and_shape(value), summarize_elements(value));
            Json fields = describe_as_json(name, value);
            if (report.is_json() && output_folder_.empty()) {
                fields["data"] = data_as_json(value);
            }
            described.emplace_back(std::move(fields));
        }
        report.set("outputs", std::move(described));
        if (top_count_ > 0 || !labels_file_.empty()) {
            report_top_scores(outputs, top_count_ > 0 ? top_count_ : kDefaultTopCount, labels_file_,
                              input_flags_.encoding, report);
        }
    }

    std::string model_;
    std::string output_folder_;
    std::string output_format_ = "npy";
    int top_count_ = 0;
    std::string labels_file_;
    std::vector<std::string> fetched_;
    NonFiniteFlags non_finite_;
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_run_verb() {
    return std::make_unique<RunVerb>();
}

}  // namespace onnx_run
