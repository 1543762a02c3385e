#include "tools/onnx_run/bench/tuning.h"

#include <algorithm>
#include <set>

#include "runtime/profiling/diagnostics.h"
#include "sardonyx/error.h"
#include "tools/onnx_run/placement.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/report.h"

namespace onnx_run {
namespace {

/// A smaller gain is as likely to be noise, and then the earlier flags stay.
constexpr double kLeastGain = 1.03;

std::string spell(const SessionFlags& flags) {
    std::string text;
    for (const std::string& provider : flags.providers) {
        text += fmt::format("--provider {} ", provider);
    }
    return fmt::format("{}--threads {} --execution-mode {}", text, flags.threads, flags.mode);
}

class Tuner {
public:
    Tuner(const std::string& model, const std::vector<sardonyx::NamedValue>& inputs, const Workload& workload,
          Report& report)
        : model_(model), inputs_(inputs), workload_(workload), report_(report) {}

    void tune(const SessionFlags& given) {
        const int cores = given.threads > 0 ? given.threads : sardonyx::diagnostics::available_cores();
        SessionFlags trial = given;
        trial.threads = cores;
        trial.providers = given.providers.empty() ? std::vector<std::string>{"cpu"} : given.providers;
        attempt(trial);
        for (const std::string& provider : sardonyx::available_providers()) {
            trial.providers = {provider};
            attempt(trial);
        }
        if (!best_) {
            refuse("no provider could run the model: {}", first_error_);
        }
        trial = *best_;
        for (trial.threads = cores / 2; trial.threads > 0; trial.threads /= 2) {
            attempt(trial);
        }
        trial = *best_;
        for (const std::string& mode : SessionFlags::kModes) {
            trial.mode = mode;
            attempt(trial);
        }
        report_.print("best: {}\n", spell(*best_));
        report_.set("trials", trials_);
        report_.set("best", spell(*best_));
    }

private:
    void attempt(const SessionFlags& flags) {
        const std::string spelled = spell(flags);
        if (!tried_.insert(spelled).second) {
            return;
        }
        try {
            const sardonyx::Session session(model_, flags.options());
            const Measurement result = measure(session, inputs_, flags, workload_, spelled);
            report_.print("{:<60} p50 {:>9} {:>10.1f} runs/s\n", spelled, format_milliseconds(result.percentile(50)),
                          result.runs_per_second);
            trials_.push_back({{"flags", spelled},
                               {"providers", count_nodes_by_provider(session)},
                               {"p50_ms", result.percentile(50)},
                               {"runs_per_second", result.runs_per_second}});
            // One caller waits for each result. Several want as many results as can be had.
            const double speed = workload_.callers == 1 ? 1000 / result.percentile(50) : result.runs_per_second;
            if (speed > best_speed_ * kLeastGain) {
                best_ = flags;
                best_speed_ = speed;
            }
        } catch (const sardonyx::Error& error) {
            report_.print("{:<60} failed: {}\n", spelled, error.what());
            trials_.push_back({{"flags", spelled}, {"error", error.what()}});
            first_error_ = first_error_.empty() ? error.what() : first_error_;
        }
    }

    const std::string& model_;
    const std::vector<sardonyx::NamedValue>& inputs_;
    const Workload& workload_;
    Report& report_;
    std::set<std::string> tried_;
    Json trials_ = Json::array();
    std::optional<SessionFlags> best_;
    double best_speed_ = 0;
    std::string first_error_;
};

}  // namespace

void tune(const std::string& model, const std::vector<sardonyx::NamedValue>& inputs, const SessionFlags& flags,
          const Workload& workload, Report& report) {
    Tuner(model, inputs, workload, report).tune(flags);
}

}  // namespace onnx_run
