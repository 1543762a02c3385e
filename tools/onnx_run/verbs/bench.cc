#include "core/platform/process.h"
#include "tools/onnx_run/bench/measurement.h"
#include "tools/onnx_run/bench/tuning.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

class BenchVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file");
        workload_.declare(flags);
        flags.flag("--tune", tune_, "Try providers, thread counts and modes, and print the best flags");
        input_flags_.declare(flags);
        session_flags_.declare_all(flags);
        flags.excludes("--tune", "--profile");
        flags.example("bench encoder.onnx --shape input_ids=1x128 --tune");
        flags.example("bench resnet.onnx --input image.npy --provider cuda --device cuda --runs 500");
    }

    bool execute(Report& report) override {
        report.set("model", model_);
        if (tune_) {
            const Inputs inputs = input_flags_.gather(sardonyx::Session(model_, session_flags_.options()));
            tune(model_, inputs.values, session_flags_, workload_, report);
        } else {
            measure_as_given(report);
        }
        return true;
    }

private:
    void measure_as_given(Report& report) const {
        const Stopwatch loading;
        const sardonyx::Session session(model_, session_flags_.options());
        const double load_ms = loading.milliseconds();
        const Inputs inputs = input_flags_.gather(session);
        const Measurement result = measure(session, inputs.values, session_flags_, workload_, "timing");
        const std::optional<std::size_t> peak_bytes = sardonyx::peak_resident_bytes();
        session.end_profiling();

        const Json latencies{{"min", result.percentile(0)},   {"p50", result.percentile(50)},
                             {"p90", result.percentile(90)},  {"p99", result.percentile(99)},
                             {"max", result.percentile(100)}, {"mean", result.mean()}};
        std::string latency_text;
        for (const auto& [name, latency] : latencies.items()) {
            latency_text += fmt::format("{}{} {}", latency_text.empty() ? "" : ", ", name,
                                        format_milliseconds(latency.get<double>()));
        }
        const TextRows rows{
            {"nodes", describe_placement(session)},
            {"first result",
             fmt::format("{}: {} to load and {} to run", format_milliseconds(load_ms + result.first_run_ms),
                         format_milliseconds(load_ms), format_milliseconds(result.first_run_ms))},
            {"latency", latency_text},
            {"throughput", fmt::format("{:.1f} runs/s, over {} runs by {} at a time", result.runs_per_second,
                                       result.latencies_ms.size(), workload_.callers)},
            {"peak memory", peak_bytes ? format_bytes(static_cast<double>(*peak_bytes)) : "unknown"},
        };
        inputs.describe(report);
        report.print("{}", align_columns(rows, "<<"));
        report.set("providers", count_nodes_by_provider(session));
        report.set("load_ms", load_ms);
        report.set("first_run_ms", result.first_run_ms);
        report.set("first_result_ms", load_ms + result.first_run_ms);
        report.set("runs", result.latencies_ms.size());
        report.set("callers", workload_.callers);
        report.set("latency_ms", latencies);
        report.set("runs_per_second", result.runs_per_second);
        report.set("peak_memory_bytes", peak_bytes);
    }

    std::string model_;
    Workload workload_;
    bool tune_ = false;
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_bench_verb() {
    return std::make_unique<BenchVerb>();
}

}  // namespace onnx_run
