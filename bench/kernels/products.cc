// The kernels whose speed is counted in arithmetic. Weights are packed outside the timing, as a session packs them at
// load. Eigen has no such form, and packs in every call.

#include "bench/kernels/eigen_baselines.h"
#include "bench/kernels/measurement.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cpu/attention/attention.h"
#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/gemm/matmul.h"

namespace sardonyx {
namespace {

void report_arithmetic(benchmark::State& state, int64_t multiply_adds) {
    const double gigaflop = 2e-9 * static_cast<double>(multiply_adds);
    state.counters["GFLOP"] = benchmark::Counter(gigaflop, benchmark::Counter::kIsIterationInvariantRate);
}

void product_sizes(benchmark::internal::Benchmark* family) {
    family->ArgNames({"rows", "depth", "columns"});
    // MiniLM and BERT-base.
    family->Args({16, 384, 1536})->Args({128, 384, 384})->Args({128, 384, 1536})->Args({128, 1536, 384});
    family->Args({128, 768, 768})->Args({128, 768, 3072})->Args({128, 3072, 768});
    // ResNet-50's convolutions and its classifier.
    family->Args({3136, 64, 256})->Args({784, 1152, 128})->Args({196, 1024, 256})->Args({49, 4608, 512});
    family->Args({1, 2048, 1000});
}

void product(benchmark::State& state) {
    const int64_t rows = state.range(0);
    const int64_t depth = state.range(1);
    const int64_t columns = state.range(2);
    const Geometry weights = float_geometry({depth, columns});
    const RandomFloats left(rows * depth);
    const RandomFloats packed(cpu::MatMul::packed_size(weights));
    const RandomFloats output(rows * columns);
    ThreadPool pool(1);
    cpu::MatMul::pack(weights, RandomFloats(depth * columns).data(), packed.data(), pool);
    const cpu::MatMul kernel(float_geometry({rows, depth}), weights, pool.thread_count());
    const AlignedBytes scratch = allocate_aligned(kernel.scratch_size());
    repeat(state, [&] { kernel.run({left.data(), packed.data(), output.data()}, scratch.get(), pool); });
    report_arithmetic(state, rows * depth * columns);
}
BENCHMARK(product)->Apply(product_sizes);

void product_by_eigen(benchmark::State& state) {
    if (!can_run_eigen(state)) {
        return;
    }
    const int64_t rows = state.range(0);
    const int64_t depth = state.range(1);
    const int64_t columns = state.range(2);
    const RandomFloats left(rows * depth);
    const RandomFloats right(depth * columns);
    const RandomFloats output(rows * columns);
    repeat(state, [&] { eigen::multiply(left.data(), right.data(), output.data(), rows, depth, columns); });
    report_arithmetic(state, rows * depth * columns);
}
BENCHMARK(product_by_eigen)->Apply(product_sizes);

struct Layer {
    int64_t size;
    int64_t channels;
    int64_t filters;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t groups = 1;
};

/// A padded convolution of one square channels-last image, with a bias and a Relu.
template <typename Kernel>
void convolve(benchmark::State& state, const Layer& layer) {
    const WindowAxis axis{.input_size = layer.size,
                          .output_size = ceil_divide(layer.size, layer.stride),
                          .taps = layer.taps,
                          .stride = layer.stride,
                          .pad_begin = layer.taps / 2,
                          .pad_end = layer.taps / 2};
    const Geometry image = float_geometry({1, layer.channels, layer.size, layer.size}, Layout::channels_last(4));
    const Geometry weights = float_geometry({layer.filters, layer.channels / layer.groups, layer.taps, layer.taps});
    const int64_t pixels = axis.output_size * axis.output_size;
    ThreadPool pool(1);
    const Kernel kernel({image, Window(2, axis), layer.filters, layer.groups}, pool.thread_count());

    const RandomFloats input(image.element_count());
    const RandomFloats packed(Kernel::packed_size(weights, layer.groups));
    const RandomFloats bias(layer.filters);
    const RandomFloats output(pixels * layer.filters);
    const AlignedBytes scratch = allocate_aligned(kernel.scratch_size());
    Kernel::pack(weights, layer.groups, RandomFloats(weights.element_count()).data(), packed.data(), pool);
    const cpu::Epilogue epilogue{.bias = bias.data(), .activation = {UnaryKind::kRelu}};
    repeat(state, [&] { kernel.run({input.data(), packed.data(), output.data(), epilogue}, scratch.get(), pool); });
    report_arithmetic(state, pixels * weights.element_count());
}

void dense_convolution(benchmark::State& state) {
    convolve<cpu::Convolution>(state, {state.range(0), state.range(1), state.range(2), state.range(3), state.range(4)});
}
BENCHMARK(dense_convolution)
    ->ArgNames({"size", "channels", "filters", "taps", "stride"})
    ->Args({224, 3, 64, 7, 2})
    ->Args({56, 64, 64, 3, 1})
    ->Args({56, 128, 128, 3, 2})
    ->Args({14, 256, 256, 3, 1})
    ->Args({7, 512, 512, 3, 1});

void pointwise_convolution(benchmark::State& state) {
    convolve<cpu::Convolution>(state, {state.range(0), state.range(1), state.range(2)});
}
BENCHMARK(pointwise_convolution)
    ->ArgNames({"size", "channels", "filters"})
    ->Args({112, 16, 96})
    ->Args({56, 144, 24})
    ->Args({56, 256, 64})
    ->Args({7, 512, 2048});

void depthwise_convolution(benchmark::State& state) {
    const int64_t channels = state.range(1);
    convolve<cpu::DepthwiseConvolution>(state, {state.range(0), channels, channels, 3, state.range(2), channels});
}
BENCHMARK(depthwise_convolution)
    ->ArgNames({"size", "channels", "stride"})
    ->Args({112, 32, 1})
    ->Args({112, 96, 2})
    ->Args({28, 192, 1})
    ->Args({7, 960, 1});

/// The heads lie side by side in each token's row, as the projections leave them.
void attention(benchmark::State& state) {
    const int64_t heads = state.range(0);
    const int64_t length = state.range(1);
    const int64_t head_size = state.range(2);
    const Geometry tokens = float_geometry({length, heads, head_size});
    const Geometry by_head = tokens.transposed(Shape{1, 0, 2});
    ThreadPool pool(1);
    const std::array inputs{by_head, by_head, by_head, Geometry(), float_geometry({length})};
    const cpu::Attention kernel(attention_shape({.masking = Masking::kAddsPenalty}, inputs, {&by_head, 1}),
                                pool.thread_count());

    const RandomFloats queries(tokens.element_count());
    const RandomFloats keys(tokens.element_count());
    const RandomFloats values(tokens.element_count());
    const RandomFloats mask(length);
    const RandomFloats output(tokens.element_count());
    const AlignedBytes scratch = allocate_aligned(kernel.scratch_size());
    const cpu::AttentionOperands operands{.queries = queries.data(),
                                          .keys = keys.data(),
                                          .values = values.data(),
                                          .biases = {mask.data()},
                                          .output = output.data()};
    repeat(state, [&] { kernel.run(operands, {}, scratch.get(), pool); });
    report_arithmetic(state, 2 * length * tokens.element_count());
}
BENCHMARK(attention)
    ->ArgNames({"heads", "length", "head_size"})
    ->Args({12, 16, 32})
    ->Args({12, 128, 32})
    ->Args({12, 128, 64})
    ->Args({12, 512, 64});

}  // namespace
}  // namespace sardonyx
