// The kernels whose speed is counted in bytes: those of the input and the output, once each.

#include <array>

#include "bench/kernels/eigen_baselines.h"
#include "bench/kernels/measurement.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/norm/normalization.h"

namespace sardonyx {
namespace {

constexpr float kEpsilon = 1e-5F;

struct Rows {
    int64_t count;
    int64_t length;
    RandomFloats input{count * length};
    RandomFloats output{count * length};
    RandomFloats gain{length};
    RandomFloats shift{length};

    explicit Rows(const benchmark::State& state) : count(state.range(0)), length(state.range(1)) {}

    template <typename Kernel>
    void measure(benchmark::State& state, const Kernel& kernel) const {
        repeat(state, kernel);
        state.SetBytesProcessed(state.iterations() * 2 * count * length * static_cast<int64_t>(sizeof(float)));
    }
};

void row_sizes(benchmark::internal::Benchmark* family) {
    family->ArgNames({"rows", "length"})->Args({1536, 128})->Args({128, 768})->Args({128, 3072});
}

void softmax(benchmark::State& state) {
    const Rows rows(state);
    const cpu::SoftmaxRow first{.input = rows.input.data(), .output = rows.output.data(), .count = rows.length};
    ThreadPool pool(1);
    rows.measure(state, [&] { cpu::softmax_rows(first, rows.count, pool); });
}
BENCHMARK(softmax)->Apply(row_sizes);

void softmax_by_eigen(benchmark::State& state) {
    if (can_run_eigen(state)) {
        const Rows rows(state);
        rows.measure(state, [&] { eigen::softmax(rows.input.data(), rows.output.data(), rows.count, rows.length); });
    }
}
BENCHMARK(softmax_by_eigen)->Apply(row_sizes);

void layer_normalization(benchmark::State& state) {
    const Rows rows(state);
    const cpu::NormalizationRow first{.input = rows.input.data(),
                                      .output = rows.output.data(),
                                      .count = rows.length,
                                      .epsilon = kEpsilon,
                                      .subtract_mean = true,
                                      .gain = rows.gain.data(),
                                      .shift = rows.shift.data()};
    ThreadPool pool(1);
    rows.measure(state, [&] { cpu::normalize_rows(first, rows.count, pool); });
}
BENCHMARK(layer_normalization)->Apply(row_sizes);

void layer_normalization_by_eigen(benchmark::State& state) {
    if (can_run_eigen(state)) {
        const Rows rows(state);
        rows.measure(state, [&] {
            eigen::layer_normalization(rows.input.data(), rows.gain.data(), rows.shift.data(), kEpsilon,
                                       rows.output.data(), rows.count, rows.length);
        });
    }
}
BENCHMARK(layer_normalization_by_eigen)->Apply(row_sizes);

void gelu(benchmark::State& state) {
    const Rows rows(state);
    const Geometry geometry = float_geometry({rows.count, rows.length});
    const cpu::Elementwise kernel(cpu::unary_rows({UnaryKind::kGelu}, geometry.type), {&geometry, 1}, geometry);
    const std::array<const void*, 1> inputs{rows.input.data()};
    ThreadPool pool(1);
    rows.measure(state, [&] { kernel.run(inputs, rows.output.data(), pool); });
}
BENCHMARK(gelu)->Apply(row_sizes);

void gelu_by_eigen(benchmark::State& state) {
    if (can_run_eigen(state)) {
        const Rows rows(state);
        rows.measure(state, [&] { eigen::gelu(rows.input.data(), rows.output.data(), rows.count * rows.length); });
    }
}
BENCHMARK(gelu_by_eigen)->Apply(row_sizes);

}  // namespace
}  // namespace sardonyx
