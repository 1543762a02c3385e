#include "runtime/profiling/diagnostics.h"
#include "runtime/profiling/file_report.h"
#include "tools/onnx_run/inspect/file_contents.h"
#include "tools/onnx_run/inspect/graph_text.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/session_flags.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

namespace diagnostics = sardonyx::diagnostics;
using sardonyx::FileOutline;

Json summarize(const FileOutline& file) {
    const OperatorCounts counts = count_operators(file.graph);
    return {{"nodes", count_nodes(counts)},
            {"operators", counts},
            {"initializers", file.initializers.size()},
            {"initializer_bytes", initializer_bytes(file)}};
}

class OptimizeVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file");
        flags.argument("OUTPUT", output_, "Where to write it as plain ONNX, after the basic rewrites");
        session_flags_.declare_for_loading(flags);
        flags.example("optimize encoder.onnx encoder.opt.onnx --free-dimension batch=1");
    }

    bool execute(Report& report) override {
        // Fusions are never saved, so they must not be counted among the changes.
        session_flags_.level = session_flags_.level == "disabled" ? "disabled" : "basic";
        session_flags_.optimized_model = output_;
        sardonyx::SessionOptions options = session_flags_.options();
        const std::shared_ptr<sardonyx::FileReport> files = diagnostics::report_files(options);
        const FileOutline before = diagnostics::outline_file(model_, options);
        const std::map<std::string, int> rewrites = diagnostics::load_and_examine(model_, options).rewrites;
        const FileOutline after = diagnostics::outline_file(output_, options);

        TextRows rows;
        for (const auto& [rule, count] : rewrites) {
            rows.push_back({rule, std::to_string(count)});
        }
        report.print("rewrites:\n{}\noperators:\n{}", rows.empty() ? "  none\n" : align_columns(rows, "<>"),
                     compare_counts(count_operators(before.graph), count_operators(after.graph)));
        report.print("\ninitializers: {} in {}, now {} in {}\n", before.initializers.size(),
                     format_bytes(initializer_bytes(before)), after.initializers.size(),
                     format_bytes(initializer_bytes(after)));
        report.set("model", model_);
        report.set("rewrites", rewrites);
        report.set("before", summarize(before));
        report.set("after", summarize(after));

        report.wrote({files->written.begin(), files->written.end()});
        const std::vector<std::string> unused(files->unused.begin(), files->unused.end());
        for (const std::string& path : unused) {
            report.print("left {}, which is now unused\n", path);
        }
        report.set("unused_files", unused);
        return true;
    }

private:
    std::string model_;
    std::string output_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_optimize_verb() {
    return std::make_unique<OptimizeVerb>();
}

}  // namespace onnx_run
