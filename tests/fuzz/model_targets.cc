#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "graph/onnx/format/file_outline.h"
#include "sardonyx/sardonyx.h"
#include "tests/fuzz/refusal.h"
#include "tests/fuzz/targets.h"

namespace sardonyx::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMemoryLimit = size_t{16} << 20;
constexpr int kTurns = 7;

const Environment& environment() {
    static const Environment shared(
        EnvironmentOptions().set_global_threads(2).set_spin_duration(0us).set_log_level(LogLevel::kError));
    return shared;
}

Session open(std::string_view file, SessionOptions options) {
    return Session(std::as_bytes(std::span(file)), options.set_memory_limit(kMemoryLimit), environment());
}

/// A free axis starts from the number that ends its name. The first turns change few sizes, so that they pass the
/// guards of the first plan or just fail them. The last ones give all axes one size, down to zero.
int64_t size_in_turn(const std::string& name, int turn) {
    if (turn >= kTurns - 3) {
        return kTurns - 1 - turn;
    }
    const int64_t own = std::strtol(name.c_str() + (name.find_last_not_of("0123456789") + 1), nullptr, 10);
    const bool changes = turn > 0 && (std::hash<std::string>()(name) >> turn) % 2 == 1;
    return (own > 0 ? std::min<int64_t>(own, 256) : 3) + (changes ? 4 * turn - 5 : 0);
}

/// Zeros for the inputs that have no default.
std::vector<NamedValue> required_inputs(const Session& session, int turn) {
    std::vector<NamedValue> inputs;
    for (const ValueInfo& input : session.inputs()) {
        std::vector<int64_t> shape;
        for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>(1))) {
            shape.push_back(dimension.size.value_or(size_in_turn(dimension.name, turn)));
        }
        const bool is_tensor = input.element_type != ElementType::kUndefined;
        inputs.push_back({input.name, is_tensor ? Tensor(input.element_type, shape) : Value::sequence({})});
    }
    return inputs;
}

void run(const Session& session, int turn) {
    const RunOptions options = RunOptions().set_deadline(std::chrono::steady_clock::now() + 50ms);
    for (const Value& output : session.run(required_inputs(session, turn), {}, options)) {
        if (output.kind() == Value::Kind::kTensor) {
            static_cast<void>(output.tensor().clone());  // It reads every element.
        }
    }
}

}  // namespace

void load_model(std::string_view file) {
    allowing_refusal([&] { read_outline(write_scratch_file("model.onnx", file), {}); });
    allowing_refusal([&] { open(file, {}); });
}

void run_model(std::string_view file) {
    // Without the pattern and the arena each buffer is an allocation of its own, whose ends the sanitizer guards.
    SessionOptions options = SessionOptions().set_memory_arena(false).set_memory_pattern(file.size() % 8 == 0);
    if (file.size() % 32 == 1) {
        options.set_optimized_model_path(scratch_path("saved.onnx"));
    }
    options.set_execution_mode(file.size() % 5 == 0 ? ExecutionMode::kParallel : ExecutionMode::kAuto);
    allowing_refusal([&] {
        for (const OptimizationLevel level : {OptimizationLevel::kDisabled, OptimizationLevel::kAll}) {
            const Session session = open(file, options.set_optimization_level(level));
            for (int turn = 0; turn < (session.inputs().empty() ? 1 : kTurns); ++turn) {
                allowing_refusal([&] { run(session, turn); });
            }
        }
    });
}

}  // namespace sardonyx::fuzz
