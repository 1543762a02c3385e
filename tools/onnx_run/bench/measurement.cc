#include "tools/onnx_run/bench/measurement.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <numeric>
#include <utility>

#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::Device;
using sardonyx::NamedValue;
using sardonyx::Session;

Device parse_device(const std::string& text) {
    const std::vector<std::string> pieces = split(text, ':');
    const std::optional<std::int64_t> index = pieces.size() == 2 ? parse_integer(pieces[1]) : 0;
    if (text != "cpu" &&
        (pieces[0] != "cuda" || pieces.size() > 2 || !index || !std::in_range<std::uint16_t>(*index))) {
        refuse("'{}' is not a device: expected cpu, cuda or a form such as cuda:1", text);
    }
    return text == "cpu" ? Device() : Device{Device::Kind::kCuda, static_cast<int>(*index)};
}

/// Runs a session on one thread, and keeps the times.
class Caller {
public:
    Caller(const Session& session, const std::vector<NamedValue>& inputs, const SessionFlags& flags,
           const std::string& device)
        : session_(session), inputs_(inputs), flags_(flags) {
        if (!device.empty()) {
            bind_to(parse_device(device));
        }
    }

    double time_one_run() {
        const sardonyx::RunOptions options = flags_.run_options();
        const Stopwatch stopwatch;
        if (binding_) {
            session_.run(*binding_, options);
        } else {
            std::ignore = session_.run(inputs_, {}, options);
        }
        return stopwatch.milliseconds();
    }

private:
    /// Strings and what is not a tensor can only be in host memory.
    void bind_to(Device device) {
        binding_.emplace(session_);
        for (const auto& [name, value] : inputs_) {
            const bool can_move =
                value.kind() == sardonyx::Value::Kind::kTensor && bit_width(value.tensor().type()) > 0;
            binding_->bind_input(name, can_move ? value.tensor().copy_to(device) : value);
        }
        for (const sardonyx::ValueInfo& output : session_.outputs()) {
            binding_->bind_output(output.name, bit_width(output.element_type) > 0 ? device : Device());
        }
    }

    const Session& session_;
    const std::vector<NamedValue>& inputs_;
    const SessionFlags& flags_;
    std::optional<sardonyx::IoBinding> binding_;
};

/// Hands out the runs of a workload to its callers.
class RunBudget {
public:
    explicit RunBudget(const Workload& workload) : workload_(workload) {}

    /// Whether to start another run. There is always a first one.
    bool claim() {
        const std::int64_t earlier = claimed_++;
        return workload_.runs > 0 ? earlier < workload_.runs : earlier == 0 || seconds() < workload_.seconds;
    }

    [[nodiscard]] double seconds() const { return stopwatch_.milliseconds() / 1000; }

    [[nodiscard]] double fraction_spent() const {
        return workload_.runs > 0 ? static_cast<double>(claimed_) / workload_.runs
                                  : seconds() / std::max(workload_.seconds, seconds());
    }

private:
    const Workload& workload_;
    Stopwatch stopwatch_;
    std::atomic<std::int64_t> claimed_ = 0;
};

std::vector<double> run_until_spent(Caller& caller, RunBudget& budget) {
    std::vector<double> latencies;
    while (budget.claim()) {
        latencies.push_back(caller.time_one_run());
    }
    return latencies;
}

}  // namespace

void Workload::declare(Flags& flags) {
    flags.count("--warmup", 0, warmup, "Runs between the first and the timed ones (default: 3)");
    flags.amount("--seconds", "S", seconds, "How long to go on timing (default: 2)");
    flags.count("--runs", 1, runs, "Time this many runs instead");
    flags.excludes("--runs", "--seconds");
    flags.count("--callers", 1, callers, "Threads that run the session at once (default: 1)");
    flags.option("--device", "cpu|cuda[:INDEX]", device,
                 "Bind the inputs and outputs there, so that no run copies them");
}

double Measurement::percentile(double percent) const {
    const auto rank = static_cast<std::size_t>(std::ceil(percent * static_cast<double>(latencies_ms.size()) / 100));
    return latencies_ms[std::clamp<std::size_t>(rank, 1, latencies_ms.size()) - 1];
}

double Measurement::mean() const {
    return std::reduce(latencies_ms.begin(), latencies_ms.end()) / static_cast<double>(latencies_ms.size());
}

Measurement measure(const Session& session, const std::vector<NamedValue>& inputs, const SessionFlags& flags,
                    const Workload& workload, std::string_view activity) {
    Progress progress;
    progress.show(activity, 0);
    std::vector<Caller> callers;
    callers.reserve(workload.callers);
    for (int index = 0; index < workload.callers; ++index) {
        callers.emplace_back(session, inputs, flags, workload.device);
    }
    Measurement measurement{.first_run_ms = callers.front().time_one_run()};
    for (int run = 0; run < workload.warmup; ++run) {
        callers[run % callers.size()].time_one_run();
    }

    RunBudget budget(workload);
    std::vector<std::future<std::vector<double>>> others;
    for (Caller& caller : std::span(callers).subspan(1)) {
        others.push_back(std::async(std::launch::async, run_until_spent, std::ref(caller), std::ref(budget)));
    }
    while (budget.claim()) {
        measurement.latencies_ms.push_back(callers.front().time_one_run());
        progress.show(activity, budget.fraction_spent());
    }
    for (auto& other : others) {
        std::ranges::copy(other.get(), std::back_inserter(measurement.latencies_ms));
    }
    measurement.runs_per_second = static_cast<double>(measurement.latencies_ms.size()) / budget.seconds();
    std::ranges::sort(measurement.latencies_ms);
    return measurement;
}

}  // namespace onnx_run
