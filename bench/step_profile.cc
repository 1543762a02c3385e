// Times each step of a model's plan: step_profile MODEL THREADS INPUT.pb...

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "graph/onnx/import/reader.h"
#include "runtime/session/engine.h"

namespace sardonyx {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kDuration = std::chrono::seconds(2);

class StepTimer final : public CallObserver {
public:
    void start_run() { next_ = 0; }

    void observe(FunctionRef<Call()> describe, Clock::time_point start, Clock::time_point end) override {
        if (next_ == steps_.size()) {
            steps_.push_back({describe().describe()});
        }
        steps_[next_++].microseconds.push_back(std::chrono::duration<double, std::micro>(end - start).count());
    }

    /// The fastest time shows best what a change did when other work disturbs the machine.
    void print() {
        fmt::print("{:>10} {:>10}  step\n", "fastest us", "median us");
        double total_fastest = 0;
        double total_median = 0;
        for (auto& [description, microseconds] : steps_) {
            std::ranges::sort(microseconds);
            const double median = microseconds[microseconds.size() / 2];
            fmt::print("{:10.1f} {:10.1f}  {}\n", microseconds.front(), median, description);
            total_fastest += microseconds.front();
            total_median += median;
        }
        fmt::print("{:10.1f} {:10.1f}  all {} steps\n", total_fastest, total_median, steps_.size());
    }

private:
    struct Timings {
        std::string description;
        std::vector<double> microseconds;
    };

    std::vector<Timings> steps_;
    size_t next_ = 0;
};

void profile(const std::vector<std::string>& arguments) {
    Settings settings;
    settings.mode = ExecutionMode::kSequential;
    settings.intra_op_threads = std::stoi(arguments[1]);
    const Engine engine(read_model(arguments[0], Logger()), settings, Logger());
    std::vector<NamedValue> inputs;
    for (size_t index = 2; index < arguments.size(); ++index) {
        inputs.push_back(load_value(arguments[index]));
    }
    StepTimer timer;
    for (const Clock::time_point end = Clock::now() + kDuration; Clock::now() < end;) {
        timer.start_run();
        engine.run(inputs, {}, {.observer = &timer});
    }
    timer.print();
}

}  // namespace
}  // namespace sardonyx

int main(int argc, char** argv) {
    if (argc < 3) {
        fmt::print(stderr, "usage: step_profile MODEL THREADS INPUT.pb...\n");
        return 2;
    }
    try {
        sardonyx::profile({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "step_profile: {}\n", error.what());
        return 1;
    }
}
