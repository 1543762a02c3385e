// Prints the share of a decoder's steps that is spent outside its kernels: generation_overhead MODEL THREADS TOKENS
//
// The model's inputs and outputs must have the names that Optimum gives them, with the logits first.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <string>
#include <vector>

#include "core/tensor/tensor_elements.h"
#include "graph/onnx/import/reader.h"
#include "runtime/session/engine.h"

namespace sardonyx {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kPromptLength = 16;

struct KernelTimer final : CallObserver {
    Clock::duration total{};

    void observe(FunctionRef<Call()> /*describe*/, Clock::time_point start, Clock::time_point end) override {
        total += end - start;
    }
};

Tensor row_of(const std::vector<int64_t>& elements) {
    return tensor_from_integers(ElementType::kInt64, {1, std::ssize(elements)}, elements);
}

std::vector<NamedValue> empty_cache(const Model& model) {
    std::vector<NamedValue> cache;
    for (const ModelInput& input : model.inputs) {
        if (input.info.name.starts_with("past_key_values")) {
            const std::vector<Dimension>& shape = input.info.shape.value();
            cache.push_back({input.info.name, Tensor(ElementType::kFloat32,
                                                     {1, shape.at(1).size.value(), 0, shape.at(3).size.value()})});
        }
    }
    return cache;
}

double share_outside_kernels(const std::string& path, int threads, int steps) {
    Settings settings;
    settings.mode = ExecutionMode::kSequential;
    settings.intra_op_threads = threads;
    Model model = read_model(path, Logger());
    std::vector<NamedValue> cache = empty_cache(model);
    const Engine engine(std::move(model), settings, Logger());

    std::vector<int64_t> tokens(kPromptLength);
    std::iota(tokens.begin(), tokens.end(), 1000);
    KernelTimer kernels;
    Clock::duration total{};
    for (int64_t step = 0, length = 0; step <= steps; ++step) {
        std::vector<int64_t> positions(tokens.size());
        std::iota(positions.begin(), positions.end(), length);
        length += std::ssize(tokens);
        std::vector<NamedValue> inputs = cache;
        inputs.push_back({"input_ids", row_of(tokens)});
        inputs.push_back({"position_ids", row_of(positions)});
        inputs.push_back({"attention_mask", row_of(std::vector<int64_t>(length, 1))});

        const Clock::time_point start = Clock::now();
        const std::vector<Value> outputs = engine.run(inputs, {}, {.observer = step > 0 ? &kernels : nullptr});
        total += step > 0 ? Clock::now() - start : Clock::duration();

        const Tensor& logits = outputs.front().tensor();
        const std::span<const float> scores = logits.values<float>().last(logits.shape().back());
        tokens = {std::ranges::max_element(scores) - scores.begin()};
        for (size_t index = 0; index < cache.size(); ++index) {
            cache[index].value = outputs.at(index + 1);
        }
    }
    return 1 - std::chrono::duration<double>(kernels.total) / total;
}

}  // namespace
}  // namespace sardonyx

int main(int argc, char** argv) {
    if (argc != 4) {
        fmt::print(stderr, "usage: generation_overhead MODEL THREADS TOKENS\n");
        return 2;
    }
    try {
        fmt::print("{:.4f}\n", sardonyx::share_outside_kernels(argv[1], std::stoi(argv[2]), std::stoi(argv[3])));
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "generation_overhead: {}\n", error.what());
        return 1;
    }
}
