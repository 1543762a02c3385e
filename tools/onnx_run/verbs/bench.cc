#include <algorithm>

#include "core/platform/process.h"
#include "tools/onnx_run/bench/decoder_workload.h"
#include "tools/onnx_run/bench/measurement.h"
#include "tools/onnx_run/bench/tuning.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

class BenchVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file, or a decoder's folder");
        workload_.declare(flags);
        flags.flag("--tune", tune_, "Try providers, thread counts and modes, and print the best flags");
        decoder_.declare(flags);
        input_flags_.declare(flags);
        session_flags_.declare_all(flags);
        flags.excludes("--tune", "--profile");
        flags.example("bench encoder.onnx --shape input_ids=1x128 --tune");
        flags.example("bench resnet.onnx --input image.npy --provider cuda --device cuda --runs 500");
        flags.example("bench smollm2 --prompt 512 --context 2048");
    }

    bool execute(Report& report) override {
        report.set("model", model_);
        if (decoder_.applies_to(model_)) {
            measure_decoder(report);
        } else if (tune_) {
            const Inputs inputs = input_flags_.gather(sardonyx::Session(model_, session_flags_.options()));
            tune(model_, inputs.values, session_flags_, workload_, report);
        } else {
            measure_as_given(report);
        }
        return true;
    }

private:
    void measure_decoder(Report& report) const {
        constexpr int kUsualSteps = 32;
        if (tune_ || workload_.callers > 1 || !workload_.device.empty()) {
            refuse("a decoder takes none of --tune, --callers and --device");
        }
        const int steps = workload_.runs > 0 ? workload_.runs : kUsualSteps;
        const Stopwatch loading;
        DecoderUnderLoad decoder(model_, decoder_, workload_.warmup + steps, session_flags_);
        const double load_ms = loading.milliseconds();
        const auto time = [&](void (DecoderUnderLoad::*work)(), int warmup, int runs, double seconds) {
            Measurement times;
            for (int run = 0; run < warmup; ++run) {
                (decoder.*work)();
            }
            for (const Stopwatch all; std::ssize(times.latencies_ms) < runs || all.milliseconds() < 1000 * seconds;) {
                const Stopwatch one;
                (decoder.*work)();
                times.latencies_ms.push_back(one.milliseconds());
            }
            std::ranges::sort(times.latencies_ms);
            return times.percentile(50);
        };
        const double prompt_ms = time(&DecoderUnderLoad::run_prompt, std::min(workload_.warmup, 1), 1,
                                      workload_.runs > 0 ? 0 : workload_.seconds);
        decoder.fill_context();
        const double step_ms = time(&DecoderUnderLoad::run_token, workload_.warmup, steps, 0);
        const std::optional<std::size_t> peak_bytes = sardonyx::peak_resident_bytes();
        decoder.session().end_profiling();

        const auto [prompt, context, conversations] = decoder.workload();
        const TextRows rows{
            {"nodes", describe_placement(decoder.session())},
            {"load", format_milliseconds(load_ms)},
            {"prompt", fmt::format("{:.1f} tokens/s: {} for {} tokens", 1000.0 * prompt / prompt_ms,
                                   format_milliseconds(prompt_ms), prompt)},
            {"generation",
             fmt::format("{:.1f} tokens/s: {} a step, for {} at a time after {} tokens",
                         1000.0 * conversations / step_ms, format_milliseconds(step_ms), conversations, context)},
            {"peak memory", peak_bytes ? format_bytes(static_cast<double>(*peak_bytes)) : "unknown"},
        };
        report.print("{}", align_columns(rows, "<<"));
        report.set("providers", count_nodes_by_provider(decoder.session()));
        report.set("load_ms", load_ms);
        report.set("prompt", prompt);
        report.set("prompt_ms", prompt_ms);
        report.set("context", context);
        report.set("conversations", conversations);
        report.set("step_ms", step_ms);
        report.set("peak_memory_bytes", peak_bytes);
    }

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
    DecoderWorkload decoder_;
    bool tune_ = false;
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_bench_verb() {
    return std::make_unique<BenchVerb>();
}

}  // namespace onnx_run
