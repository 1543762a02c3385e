#include "tools/onnx_run/profile/profile.h"

#include <algorithm>
#include <filesystem>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/bench/decoder_workload.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/profile/balance.h"
#include "tools/onnx_run/profile/machine_limits.h"
#include "tools/onnx_run/profile/page.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

// Together these take about half a second.
constexpr int kArithmeticTrials = 10;
constexpr int kMemoryTrials = 4;
constexpr std::size_t kMemoryBytes = std::size_t{512} << 20;

std::string tabulate(const Profile& profile, std::span<const Cost> costs, bool of_nodes) {
    TextRows rows{
        {"time", "share", "calls", "GFLOP/s", "of the limit", "operator", "provider", of_nodes ? "node" : ""}};
    for (const Cost& cost : costs) {
        rows.push_back({format_milliseconds(cost.ms), fmt::format("{:.1f}%", 100 * profile.share_of_time(cost)),
                        std::to_string(cost.calls),
                        fmt::format("{:.1f}", cost.ms > 0 ? cost.operations / cost.ms / 1e6 : 0),
                        cost.describe_share_of_limit(), cost.op, cost.provider, cost.node});
    }
    return align_columns(rows, ">>>><<<<");
}

Json cost_to_json(const Cost& cost) {
    const Json bound = cost.is_bound_by_memory ? "memory" : "arithmetic";
    Json fields{{"op", cost.op},
                {"provider", cost.provider},
                {"calls", cost.calls},
                {"ms", cost.ms},
                {"operations", cost.operations},
                {"bytes", cost.bytes},
                {"share_of_limit", cost.share_of_limit()},
                {"bound_by", cost.floor_ms ? bound : Json()}};
    if (!cost.node.empty()) {
        Json of_node{{"node", cost.node}, {"shapes", cost.shapes}};
        of_node.update(fields);
        return of_node;
    }
    return fields;
}

class ProfileVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file, or a decoder's folder");
        flags.count("--warmup", 0, warmup_, "Runs before the profiled ones (default: 2)");
        flags.count("--runs", 1, runs_, "Runs to profile (default: 9)");
        flags.count("--top", 0, top_count_, "The slowest nodes to list (default: 15)");
        flags.count("--balance", 1, balance_threads_, "Show instead how evenly the steps would split over N threads");
        flags.option("--trace", "FILE", trace_file_, "Write a Chrome trace");
        flags.option("--html", "FILE", page_file_, "Write a page with a timeline, memory and every node");
        flags.amount("--peak-gflops", "X", peak_gflops_, "The machine's limit on arithmetic (default: measured)");
        flags.amount("--peak-gbps", "X", peak_gbps_, "Its memory's gigabytes a second (default: measured)");
        decoder_.declare(flags);
        input_flags_.declare(flags);
        session_flags_.declare_for_running(flags);
        flags.example("profile resnet.onnx --html profile.html --trace trace.json");
        flags.example("profile smollm2 --context 2048");
    }

    bool execute(Report& report) override {
        report.set("model", model_);
        if (balance_threads_ > 0) {
            profile_balance(report);
        } else if (decoder_.applies_to(model_)) {
            profile_decoder(report);
        } else {
            profile_runs(report);
        }
        return true;
    }

private:
    /// With only a prompt's length, the steps of a prompt. Otherwise those of single tokens.
    void profile_decoder(Report& report) const {
        const bool of_prompt = decoder_.prompt > 0 && decoder_.context == 0 && decoder_.conversations == 0;
        DecoderUnderLoad decoder(model_, decoder_, of_prompt ? 0 : warmup_ + runs_, session_flags_);
        if (!of_prompt) {
            decoder.fill_context();
        }
        for (int run = -warmup_; run < runs_; ++run) {
            if (run == 0) {
                sardonyx::diagnostics::start_trace(decoder.session());
            }
            of_prompt ? decoder.run_prompt() : decoder.run_token();
        }
        const DecoderWorkload& given = decoder.workload();
        report.set(of_prompt ? "prompt" : "context", of_prompt ? given.prompt : given.context);
        report.print("Each run is a step {} {} tokens.\n", of_prompt ? "of a prompt of" : "after",
                     of_prompt ? given.prompt : given.context);
        present(sardonyx::diagnostics::take_trace(decoder.session()), decoder.session(), report);
    }

    void profile_balance(Report& report) const {
        if (decoder_.applies_to(model_) || !trace_file_.empty() || !page_file_.empty()) {
            refuse("--balance takes an .onnx file, and writes no trace or page");
        }
        sardonyx::SessionOptions options = session_flags_.options();
        options.set_intra_op_threads(balance_threads_);
        options.set_execution_mode(sardonyx::ExecutionMode::kSequential);
        const sardonyx::Session session(model_, options);
        const Inputs inputs = input_flags_.gather(session);
        std::string trace;
        sardonyx::diagnostics::rehearse(
            [&] { trace = trace_runs(session, inputs.values, session_flags_, warmup_ + runs_); });
        inputs.describe(report);
        report_balance(read_trace(trace), balance_threads_, top_count_, report);
    }

    void profile_runs(Report& report) const {
        const sardonyx::Session session(model_, session_flags_.options());
        const Inputs inputs = input_flags_.gather(session);
        for (int run = 0; run < warmup_; ++run) {
            std::ignore = session.run(inputs.values, {}, session_flags_.run_options());
        }
        const std::string trace = trace_runs(session, inputs.values, session_flags_, runs_);
        inputs.describe(report);
        present(trace, session, report);
    }

    void present(const std::string& trace, const sardonyx::Session& session, Report& report) const {
        const Profile profile = Profile::summarize(read_trace(trace), find_limits(session));
        describe(profile, report);

        sardonyx::diagnostics::FileSet files;
        if (!trace_file_.empty()) {
            files.add(trace_file_, trace);
        }
        if (!page_file_.empty()) {
            const std::string title = std::filesystem::path(model_).filename();
            files.add(page_file_, render_page(title, profile));
        }
        report.wrote(files.publish());
    }

    [[nodiscard]] MachineLimits find_limits(const sardonyx::Session& session) const {
        const int cores = sardonyx::diagnostics::available_cores();
        const int threads = session_flags_.threads > 0 ? std::min(session_flags_.threads, cores) : cores;
        const bool are_given = peak_gflops_ > 0 && peak_gbps_ > 0;
        return {.flops = peak_gflops_ > 0 ? peak_gflops_ * 1e9 : measure_peak_flops(threads, kArithmeticTrials),
                .bytes_per_second =
                    peak_gbps_ > 0 ? peak_gbps_ * 1e9 : measure_read_bandwidth(threads, kMemoryBytes, kMemoryTrials),
                .gpu = are_given ? std::nullopt : sardonyx::diagnostics::device_limits(session)};
    }

    void describe(const Profile& profile, Report& report) const {
        const TracedRun& run = profile.median_run;
        report.print("The median of {} runs took {}, for {} with {} of working memory.\n{}\n\n{}", profile.run_count,
                     format_milliseconds(run.duration_ms), format_operations(run.operations()),
                     format_bytes(run.peak_live_bytes()), profile.describe_limits(),
                     tabulate(profile, profile.operators, false));
        if (const std::size_t shown = std::min<std::size_t>(top_count_, profile.nodes.size()); shown > 0) {
            report.print("\nThe slowest {} of {} nodes:\n{}", shown, profile.nodes.size(),
                         tabulate(profile, std::span(profile.nodes).first(shown), true));
        }
        report.set("runs", profile.run_count);
        report.set("run_ms", run.duration_ms);
        report.set("operations", run.operations());
        report.set("working_memory_bytes", run.peak_live_bytes());
        report.set("limits",
                   Json{{"flops", profile.limits.flops}, {"bytes_per_second", profile.limits.bytes_per_second}});
        if (const auto& gpu = profile.limits.gpu) {
            report.set("gpu_limits", Json{{"float32_flops", gpu->float32_operations},
                                          {"float16_flops", gpu->float16_operations},
                                          {"int8_operations", gpu->int8_operations},
                                          {"bytes_per_second", gpu->bytes}});
        }
        report.set("operators", json_array(profile.operators, cost_to_json));
        report.set("nodes", json_array(profile.nodes, cost_to_json));
    }

    std::string model_;
    int warmup_ = 2;
    int runs_ = 9;
    int top_count_ = 15;
    int balance_threads_ = 0;
    std::string trace_file_;
    std::string page_file_;
    double peak_gflops_ = 0;
    double peak_gbps_ = 0;
    DecoderWorkload decoder_;
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_profile_verb() {
    return std::make_unique<ProfileVerb>();
}

}  // namespace onnx_run
