#include <limits>

#include "kernels/cpu/conv/clipped_convolution.h"
#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/planar_convolution.h"
#include "kernels/cpu/conv/small_group_convolution.h"
#include "kernels/cpu/conv/winograd.h"
#include "kernels/cpu/gemm/packing.h"
#include "kernels/cpu/pool/pooling.h"
#include "tests/kernels/sampled_epilogue.h"
#include "tests/kernels/short_weights.h"
#include "tests/kernels/window_sampling.h"

namespace sardonyx::cpu {
namespace {

template <typename Kernel, typename Packing = Kernel>
void check_convolution(Sampler& sampler, const ConvolutionShape& shape) {
    const int64_t channels = shape.input.shape[1] / shape.groups;
    const GuardedArray input(shape.input, sampler);
    const GuardedArray weights(dense(sizes_of(shape.window, &WindowAxis::taps, {shape.filters, channels})), sampler);
    SCOPED_TRACE(to_string(shape.input.shape) + " with weights " + to_string(weights.geometry().shape));
    const bool is_planar = std::is_same_v<Kernel, PlanarConvolution>;
    const Geometry result = is_planar ? dense(shape.output_shape()) : channels_last(shape.output_shape());
    const SampledEpilogue epilogue(sampler, result, shape.filters, Kernel::kMayOverwriteResidual);
    const TypedWeights typed(weights, shape.weight_type);
    const std::vector<float> filters = rounded_to(shape.weight_type, weights.elements());
    const GuardedArray rounded_input(shape.input);
    for (int64_t index = 0; const float element : rounded_to(left_type_for(shape.weight_type), input.elements())) {
        rounded_input[index++] = element;
    }

    const TapTable table(shape.window);
    std::vector<double> expected(result.element_count());
    for (int64_t index = 0; index < std::ssize(expected); ++index) {
        const int64_t image = index / table.output_pixels / shape.filters;
        const int64_t filter = index / table.output_pixels % shape.filters;
        const int64_t first_plane = (image * shape.groups + filter / (shape.filters / shape.groups)) * channels;
        double sum = 0;
        for (int64_t channel = 0; channel < channels; ++channel) {
            table.for_each_tap(
                rounded_input, first_plane + channel, index % table.output_pixels,
                [&](int64_t tap, double x) { sum += x * filters[(filter * channels + channel) * table.taps + tap]; });
        }
        expected[index] = epilogue.finish(sum, index, filter);
    }

    expect_result(expected, 1e-4, [&](ThreadPool& pool) {
        const Kernel kernel(shape, pool.thread_count());
        const GuardedArray packed(dense({Packing::packed_size(typed.geometry, shape.groups)}));
        const GuardedArray scratch = GuardedArray::scratch(kernel.scratch_size());
        const GuardedArray output(result);
        Packing::pack(typed.geometry, shape.groups, typed.data, packed.data(), pool);
        kernel.run({input.data(), packed.data(), output.data(), epilogue.prepare(output)}, scratch.bytes(), pool);
        return output.elements();
    });
}

void check_pooling(Sampler& sampler, PoolingKind kind, const Window& window, const Shape& planes) {
    const GuardedArray input(channels_last(sizes_of(window, &WindowAxis::input_size, planes)), sampler);
    SCOPED_TRACE(to_string(input.geometry().shape) + " by " + to_string(sizes_of(window, &WindowAxis::taps)));
    const Geometry result = channels_last(sizes_of(window, &WindowAxis::output_size, planes));

    const TapTable table(window);
    std::vector<double> expected(result.element_count());
    for (int64_t index = 0; index < std::ssize(expected); ++index) {
        double largest = -std::numeric_limits<double>::infinity();
        double sum = 0;
        int64_t inside = 0;
        table.for_each_tap(input, index / table.output_pixels, index % table.output_pixels, [&](int64_t, double x) {
            largest = std::max(largest, x);
            sum += x;
            ++inside;
        });
        const int64_t divisor = kind == PoolingKind::kAverage ? inside : table.taps;
        expected[index] = kind == PoolingKind::kMaximum ? largest : sum / static_cast<double>(divisor);
    }

    expect_result(expected, kind == PoolingKind::kMaximum ? 0 : 1e-6, [&](ThreadPool& pool) {
        const Pooling pooling(kind, input.geometry(), window, pool.thread_count());
        const GuardedArray scratch = GuardedArray::scratch(pooling.scratch_size());
        const GuardedArray output(result);
        pooling.run(input.data(), output.data(), scratch.bytes(), pool);
        return output.elements();
    });
}

TEST(Convolution, HandlesAnyWindowGroupsAndInputStrides) {
    Sampler sampler(1);
    for (int trial = 0; trial < 75; ++trial) {
        const Window window = sample_window(sampler, 1 + trial % 3);
        const int64_t groups = sampler.one_of({1, 1, 2, 3});
        const Shape input =
            sizes_of(window, &WindowAxis::input_size, {sampler.between(1, 2), groups * sampler.between(1, 5)});
        const Geometry geometry = sampler.coin() ? channels_last(input) : sampler.strided(input);
        check_convolution<Convolution>(sampler, {geometry, window, groups * sampler.near({1, 8, 16, 32}), groups});
    }
}

TEST(Convolution, TakesWeightsOfSixteenBits) {
    Sampler sampler(12);
    for (int trial = 0; trial < 24; ++trial) {
        const ElementType type = trial % 2 == 0 ? ElementType::kFloat16 : ElementType::kBFloat16;
        const int64_t channels = sampler.between(1, 3) * (type == ElementType::kFloat16 ? 3 : kBFloat16DepthGrain);
        const Window window = sample_window(sampler, 1 + trial % 3);
        const int64_t groups = sampler.between(1, 2);
        const Shape input = sizes_of(window, &WindowAxis::input_size, {1, groups * channels});
        check_convolution<Convolution>(
            sampler, {channels_last(input), window, groups * sampler.near({1, 16, 32}), groups, type});
    }
}

TEST(Convolution, HandlesTheLayersOfClassifiers) {
    Sampler sampler(2);
    check_convolution<Convolution>(sampler, {dense({1, 3, 23, 23}), square_window(23, 7, 2), 16});
    check_convolution<Convolution>(sampler, {channels_last({1, 24, 17, 17}), square_window(17, 1, 1), 65});
    check_convolution<Convolution>(sampler, {channels_last({2, 32, 9, 9}), square_window(9, 1, 2), 64});
    // A depth block ends in the middle of a tap.
    check_convolution<Convolution>(sampler, {channels_last({1, 125, 6, 6}), square_window(6, 3, 1), 33});
}

/// A window that keeps the size of its input, as those of an atrous pyramid do.
WindowAxis dilated_axis(int64_t size, int64_t dilation) {
    return with_output_size(
        {.input_size = size, .taps = 3, .dilation = dilation, .pad_begin = dilation, .pad_end = dilation});
}

TEST(ClippedConvolution, HandlesAnyWindowThatReachesTheInput) {
    Sampler sampler(79);
    int checked = 0;
    for (int trial = 0; trial < 120; ++trial) {
        Window window;
        for (int index = 0; index <= trial % 3; ++index) {
            WindowAxis axis{.input_size = sampler.between(1, 7),
                            .taps = sampler.between(1, 4),
                            .stride = sampler.one_of({1, 1, 2, 3}),
                            .dilation = sampler.between(1, 5)};
            axis.pad_begin = sampler.between(0, axis.extent() - 1);
            axis.pad_end = axis.extent() - 1 - sampler.between(0, axis.pad_begin);
            window.push_back(with_output_size(axis));
        }
        const int64_t groups = sampler.one_of({1, 1, 2});
        const Shape planes{sampler.between(1, 2), groups * sampler.between(1, 6)};
        const ConvolutionShape shape{channels_last(sizes_of(window, &WindowAxis::input_size, planes)), window,
                                     groups * sampler.near({1, 16, 64}), groups,
                                     trial % 4 == 0 ? ElementType::kFloat16 : ElementType::kFloat32};
        if (ClippedConvolution::takes(shape)) {
            check_convolution<ClippedConvolution, Convolution>(sampler, shape);
            ++checked;
        }
    }
    EXPECT_GT(checked, 40);
    // Deep enough for several blocks, and wide enough for the left rows to be packed.
    check_convolution<ClippedConvolution, Convolution>(sampler,
                                                       {channels_last({1, 272, 30}), {dilated_axis(30, 14)}, 520});
}

TEST(ClippedConvolution, SuitsOnlyWindowsThatLieLargelyInThePadding) {
    const auto suits = [](int64_t side, int64_t dilation) {
        return ClippedConvolution::suits(
            {channels_last({1, 64, side, side}), Window(2, dilated_axis(side, dilation)), 64});
    };
    EXPECT_TRUE(suits(21, 12));
    EXPECT_TRUE(suits(21, 36));
    EXPECT_FALSE(suits(7, 1));
    EXPECT_FALSE(suits(200, 12));
}

TEST(WinogradConvolution, HandlesOddSidesAnyPaddingAndPartVectors) {
    Sampler sampler(77);
    for (int round = 0; round < 24; ++round) {
        Window window;
        for (int axis = 0; axis < 2; ++axis) {
            window.push_back(with_output_size({.input_size = sampler.between(3, 14),
                                               .taps = 3,
                                               .pad_begin = sampler.between(0, 2),
                                               .pad_end = sampler.between(0, 2)}));
        }
        const Shape planes{sampler.between(1, 2), sampler.one_of({1, 8, 19, 33})};
        const Geometry input = channels_last(sizes_of(window, &WindowAxis::input_size, planes));
        check_convolution<WinogradConvolution<2>>(sampler, {input, window, sampler.one_of({5, 16, 40, 70})});
        check_convolution<WinogradConvolution<4>>(sampler, {input, window, sampler.one_of({5, 16, 40, 70})});
    }
    check_convolution<WinogradConvolution<4>>(sampler, {channels_last({2, 8, 27, 27}), square_window(27, 3, 1), 20});
}

TEST(WinogradConvolution, InterleavesTheSquaresOfDilatedWindows) {
    Sampler sampler(80);
    for (int round = 0; round < 24; ++round) {
        Window window;
        for (int index = 0; index < 2; ++index) {
            WindowAxis axis = dilated_axis(sampler.between(1, 20), sampler.between(1, 5));
            axis.pad_begin += sampler.between(0, 2);
            window.push_back(with_output_size(axis));
        }
        const Shape planes{sampler.between(1, 2), sampler.one_of({1, 8, 19})};
        const Geometry input = channels_last(sizes_of(window, &WindowAxis::input_size, planes));
        check_convolution<WinogradConvolution<2>>(sampler, {input, window, sampler.one_of({5, 16, 70})});
        check_convolution<WinogradConvolution<4>>(sampler, {input, window, sampler.one_of({5, 16, 70})});
    }
}

TEST(WinogradConvolution, TakesAnyWindowAlongTheFirstAxisOfAVolume) {
    Sampler sampler(81);
    for (int round = 0; round < 12; ++round) {
        Window window = sample_window(sampler, 1);
        window.push_back(dilated_axis(sampler.between(2, 6), 1));
        window.push_back(dilated_axis(sampler.between(2, 7), sampler.between(1, 2)));
        const Shape planes{sampler.between(1, 2), sampler.one_of({1, 5, 17})};
        const Geometry input = channels_last(sizes_of(window, &WindowAxis::input_size, planes));
        check_convolution<WinogradConvolution<2>>(sampler, {input, window, sampler.one_of({5, 18})});
        check_convolution<WinogradConvolution<4>>(sampler, {input, window, sampler.one_of({5, 18})});
    }
}

TEST(WinogradConvolution, TransformsFloat16WeightsWithoutRoundingThem) {
    if (vector_kernels().transform_half_filters == nullptr) {
        GTEST_SKIP() << "this processor takes its points in float32";
    }
    Sampler sampler(78);
    for (const int64_t side : {3, 7, 15}) {
        const ConvolutionShape shape{channels_last({1, sampler.one_of({19, 70}), side, side}),
                                     square_window(side, 3, 1), 10 * side, 1, ElementType::kFloat16};
        check_convolution<WinogradConvolution<2>>(sampler, shape);
    }
    Window volume = square_window(5, 3, 1);
    volume.insert(0, dilated_axis(4, 1));
    check_convolution<WinogradConvolution<2>>(sampler,
                                              {channels_last({1, 27, 4, 5, 5}), volume, 21, 1, ElementType::kFloat16});
}

TEST(DepthwiseConvolution, HandlesAnyWindowAndChannelCount) {
    Sampler sampler(3);
    for (int trial = 0; trial < 60; ++trial) {
        const Window window = sample_window(sampler, 1 + trial % 3);
        const int64_t channels = sampler.near({1, 8, 16, 32, 64});
        const Shape input = sizes_of(window, &WindowAxis::input_size, {sampler.between(1, 2), channels});
        check_convolution<DepthwiseConvolution>(sampler, {channels_last(input), window, channels, channels});
    }
}

TEST(DepthwiseConvolution, HandlesTheLayersOfClassifiers) {
    Sampler sampler(4);
    for (const Window& window : {square_window(21, 3, 1), square_window(22, 3, 2), square_window(14, 5, 1)}) {
        const Shape input = sizes_of(window, &WindowAxis::input_size, {1, 72});
        check_convolution<DepthwiseConvolution>(sampler, {channels_last(input), window, 72, 72});
    }
}

TEST(SmallGroupConvolution, HandlesAnyWindowAndNumberOfGroups) {
    if (vector_kernels().lanes == 1) {
        GTEST_SKIP() << "one lane cannot hold a group";
    }
    Sampler sampler(82);
    for (int64_t size = 2; size <= vector_kernels().lanes; size *= 2) {
        for (int trial = 0; trial < 24; ++trial) {
            const Window window = sample_window(sampler, 1 + trial % 3);
            const int64_t groups = sampler.between(2, 11);
            ASSERT_TRUE(
                SmallGroupConvolution::suits(sizes_of(window, &WindowAxis::taps, {groups * size, size}), groups));
            const Shape input = sizes_of(window, &WindowAxis::input_size, {sampler.between(1, 2), groups * size});
            check_convolution<SmallGroupConvolution>(sampler, {channels_last(input), window, groups * size, groups});
        }
    }
}

TEST(PlanarConvolution, HandlesAnyWindowGroupsAndInputStrides) {
    Sampler sampler(6);
    for (int trial = 0; trial < 45; ++trial) {
        Window window = sample_window(sampler, 1 + trial % 3);
        window.back().stride = 1;
        window.back().input_size += window.size() == 1 ? sampler.near({8, 128, 512, 1100}) : sampler.between(0, 70);
        window.back() = with_output_size(window.back());
        const int64_t groups = sampler.between(1, 3);
        const Shape input =
            sizes_of(window, &WindowAxis::input_size, {sampler.between(1, 2), groups * sampler.between(1, 3)});
        const Geometry geometry = sampler.coin() ? dense(input) : sampler.strided(input);
        check_convolution<PlanarConvolution>(sampler, {geometry, window, groups * sampler.between(1, 2), groups});
    }
}

TEST(Pooling, HandlesAnyWindowAndChannelCount) {
    Sampler sampler(5);
    for (const PoolingKind kind : {PoolingKind::kMaximum, PoolingKind::kAverage, PoolingKind::kAverageWithPadding}) {
        for (int trial = 0; trial < 18; ++trial) {
            const Window window = sample_window(sampler, 1 + trial % 3);
            check_pooling(sampler, kind, window, {sampler.between(1, 2), sampler.near({1, 8, 16, 32, 64})});
        }
        check_pooling(sampler, kind, square_window(28, 3, 2), {1, 64});
        check_pooling(sampler, kind, square_window(150, 5, 1), {1, 1});
    }
}

TEST(DepthwiseConvolution, SlidesWindowsOfEveryUsualSize) {
    Sampler sampler(20);
    for (const Window& window : sliding_windows(sampler)) {
        const int64_t channels = sampler.near({8, 16, 33});
        const Geometry input = channels_last(sizes_of(window, &WindowAxis::input_size, {2, channels}));
        check_convolution<DepthwiseConvolution>(sampler, {input, window, channels, channels});
    }
}

}  // namespace
}  // namespace sardonyx::cpu
