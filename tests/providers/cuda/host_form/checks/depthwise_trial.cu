// Channels-last depthwise convolution of one square image in float16, with a bias and ReLU6.

#include <gtest/gtest.h>

#include "tests/providers/cuda/host_form/checks/trial.h"

namespace sardonyx::cuda {
namespace {

template <int kTaps, int kStride, int kChannels, int kRun>
struct Depthwise {
    using Vector = Pack<__half, kChannels>;
    static constexpr int kThreads = 128;
    static constexpr int kSpan = (kRun - 1) * kStride + kTaps;

    const Vector* input;
    const Vector* weights;
    const Vector* bias;
    Vector* output;
    int side;
    int output_side;
    int vectors;

    void operator()(const Addresses& /*unused*/) const {
        const int runs = (output_side + kRun - 1) / kRun;
        const int task = blockIdx.x * blockDim.x + threadIdx.x;
        const int channel = task % vectors;
        const int first = task / vectors % runs * kRun;
        const int row = task / vectors / runs;
        if (row >= output_side) {
            return;
        }
        float sums[kRun][kChannels] = {};
        for (int tap_row = 0; tap_row < kTaps; ++tap_row) {
            const int y = row * kStride + tap_row - kTaps / 2;
            if (y < 0 || y >= side) {
                continue;
            }
            Vector pixels[kSpan];
            for (int index = 0; index < kSpan; ++index) {
                const int x = first * kStride + index - kTaps / 2;
                pixels[index] = x >= 0 && x < side ? input[(y * side + x) * vectors + channel] : Vector{};
            }
            for (int tap = 0; tap < kTaps; ++tap) {
                const Vector factors = weights[(tap_row * kTaps + tap) * vectors + channel];
                for (int index = 0; index < kRun * kChannels; ++index) {
                    const int place = index / kChannels;
                    const int lane = index % kChannels;
                    sums[place][lane] += float(factors[lane]) * float(pixels[place * kStride + tap][lane]);
                }
            }
        }
        for (int place = 0; place < kRun && first + place < output_side; ++place) {
            Vector result;
            for (int lane = 0; lane < kChannels; ++lane) {
                result[lane] = std::clamp(sums[place][lane] + float(bias[channel][lane]), 0.0F, 6.0F);
            }
            output[(row * output_side + first + place) * vectors + channel] = result;
        }
    }
};

template <int kTaps, int kStride, int kChannels, int kRun>
double error_of(int side, int channels) {
    using Vector = Pack<__half, kChannels>;
    const int output_side = (side - 1) / kStride + 1;
    const auto input = random_elements<__half>(side * side * channels, 1);
    const auto weights = random_elements<__half>(kTaps * kTaps * channels, 2);
    const auto bias = random_elements<__half>(channels, 3);
    std::vector<__half> output(output_side * output_side * channels);
    const auto packs = [](const std::vector<__half>& all) { return reinterpret_cast<const Vector*>(all.data()); };

    const int tasks = channels / kChannels * ceil_divide(output_side, kRun) * output_side;
    run_on_host(Depthwise<kTaps, kStride, kChannels, kRun>{packs(input), packs(weights), packs(bias),
                                                           reinterpret_cast<Vector*>(output.data()), side, output_side,
                                                           channels / kChannels},
                {blocks_for(tasks, 128), 128});

    std::vector<double> expected;
    for (int index = 0; index < std::ssize(output); ++index) {
        const int channel = index % channels;
        double sum = float(bias[channel]);
        for (int tap = 0; tap < kTaps * kTaps; ++tap) {
            const int y = index / channels / output_side * kStride + tap / kTaps - kTaps / 2;
            const int x = index / channels % output_side * kStride + tap % kTaps - kTaps / 2;
            if (y >= 0 && y < side && x >= 0 && x < side) {
                sum += float(weights[tap * channels + channel]) * float(input[(y * side + x) * channels + channel]);
            }
        }
        expected.push_back(std::clamp(sum, 0.0, 6.0));
    }
    return relative_error(output, expected);
}

TEST(DepthwiseTrial, IsAsRightAsOnAGpu) {
    EXPECT_LT((error_of<3, 1, 4, 7>(19, 24)), 4e-4);
    EXPECT_LT((error_of<3, 2, 8, 4>(19, 24)), 4e-4);
    EXPECT_LT((error_of<7, 1, 4, 7>(14, 16)), 4e-4);
}

}  // namespace
}  // namespace sardonyx::cuda
