#include <fmt/format.h>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/inspect/file_contents.h"
#include "tools/onnx_run/inspect/graph_text.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/profile/trace.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"
#include "tools/onnx_run/warn.h"

namespace onnx_run {
namespace {

namespace diagnostics = sardonyx::diagnostics;
using sardonyx::Session;

void describe_fallbacks(const Session& session, Report& report) {
    std::map<std::vector<std::string>, int> counts;
    for (const sardonyx::NodePlacement& node : session.placement()) {
        if (!node.reason.empty()) {
            ++counts[{node.op, "on " + node.provider, node.reason}];
        }
    }
    TextRows rows;
    for (const auto& [cells, count] : counts) {
        rows.push_back({std::to_string(count), cells[0], cells[1], cells[2]});
    }
    report.print("\nplacement: {}\n{}", describe_placement(session), align_columns(rows, "><<<"));
    report.set("providers", count_nodes_by_provider(session));
    report.set("fallbacks", list_fallbacks(session));
}

class InspectVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file");
        flags.choice("--graph", {"before", "after"}, stage_, "Show only the graph, before or after optimising");
        flags.choice("--format", {"text", "dot"}, format_, "The form of that graph (default: text)");
        flags.needs("--format", "--graph");
        flags.flag("--no-run", no_run_, "Leave out arithmetic and memory, which take one run to find");
        input_flags_.declare(flags);
        session_flags_.declare_for_running(flags);
        flags.example("inspect encoder.onnx --shape input_ids=1x128");
        flags.example("inspect resnet.onnx --graph after --format dot | dot -Tsvg > graph.svg");
    }

    bool execute(Report& report) override {
        report.set("model", model_);
        const sardonyx::SessionOptions options = session_flags_.options();
        if (!stage_.empty()) {
            show_graph(stage_ == "before" ? diagnostics::outline_file(model_, options).graph
                                          : diagnostics::load_and_examine(model_, options).graph,
                       report);
            return true;
        }
        // All that needs no session comes first, and so is shown for a model that cannot be loaded.
        const sardonyx::FileOutline file = diagnostics::outline_file(model_, options);
        const OperatorCounts counts = count_operators(file.graph);
        describe_file(file, report);
        report.set("operators", counts);
        report.set("unsupported", file.unsupported);
        const auto [session, graph, rewrites] = load(options, file, report);

        const OperatorCounts optimized_counts = count_operators(graph);
        report.print("\noperators:\n{}", compare_counts(counts, optimized_counts));
        report.set("optimized_operators", optimized_counts);
        report.set("rewrites", rewrites);
        describe_fallbacks(session, report);
        if (!no_run_) {
            describe_one_run(session, report);
        }
        return true;
    }

private:
    void show_graph(const sardonyx::GraphOutline& graph, Report& report) const {
        if (format_ == "dot") {
            const std::string dot = to_dot(graph);
            report.print("{}", dot);
            report.set("dot", dot);
        } else {
            report.print("{}", to_text(graph));
            report.set("graph", to_json(graph));
        }
    }

    diagnostics::ExaminedSession load(const sardonyx::SessionOptions& options, const sardonyx::FileOutline& file,
                                      Report& report) const {
        try {
            return diagnostics::load_and_examine(model_, options);
        } catch (const std::exception&) {
            TextRows rows;
            for (const auto& [op, count] : count_operators(file.graph)) {
                rows.push_back({op, std::to_string(count)});
            }
            report.print("\noperators:\n{}", align_columns(rows, "<>"));
            if (!file.unsupported.empty()) {
                report.print("\nunsupported:\n  {}\n", fmt::format("{}", fmt::join(file.unsupported, "\n  ")));
            }
            throw;
        }
    }

    /// Sizes may depend on data, so only a run tells them all.
    void describe_one_run(const Session& session, Report& report) const {
        try {
            const Inputs inputs = input_flags_.gather(session);
            const TracedRun run = read_trace(trace_runs(session, inputs.values, session_flags_, 1)).front();
            report.print("\none run: {}, and {} of working memory\n", format_operations(run.operations()),
                         format_bytes(run.peak_live_bytes()));
            inputs.describe(report, "run_inputs");
            report.set("operations", run.operations());
            report.set("working_memory_bytes", run.peak_live_bytes());
        } catch (const std::runtime_error& error) {
            // Not every model can run on noise.
            if (!input_flags_.files.empty() || !input_flags_.shapes.empty() || !input_flags_.data_set.empty()) {
                throw;
            }
            warn("arithmetic and memory are unknown without --input or --shape: {}", error.what());
        }
    }

    std::string model_;
    std::string stage_;
    std::string format_ = "text";
    bool no_run_ = false;
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_inspect_verb() {
    return std::make_unique<InspectVerb>();
}

}  // namespace onnx_run
