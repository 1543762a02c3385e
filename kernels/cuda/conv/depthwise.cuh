#pragma once

#include "kernels/cuda/conv/fused_epilogue.cuh"
#include "kernels/cuda/conv/plane.cuh"
#include "kernels/cuda/conv/sliding_window.cuh"

// Depthwise convolutions. The weights are [taps, filters], and neighbouring threads take neighbouring channels.

namespace sardonyx::cuda {

/// Gives each thread a pack of channels for a run of outputs along a row. The threads of a block take a narrow band of
/// channels and go down the rows, so that the L1 cache serves all the windows that share a row of the input.
struct RunsOfPlane {
    static constexpr int kThreads = 128;

    struct Run {
        int image;
        int top;  ///< Of the first window.
        int left;
        int channel;
        int output_offset;
        int outputs_left;  ///< In the row.
    };

    Plane plane;
    int channels;
    std::uint32_t tasks;
    Divisor band_packs;
    Divisor rows;
    Divisor bands;
    Divisor runs;

    template <int kLanes, int kLength>
    [[nodiscard]] SARDONYX_DEVICE Run run_of(std::uint32_t task) const {
        const std::uint32_t pack = band_packs.take_coordinate(task);
        const auto y = static_cast<int>(rows.take_coordinate(task));
        const auto channel = static_cast<int>(bands.take_coordinate(task) * band_packs.value() + pack) * kLanes;
        const auto x = static_cast<int>(runs.take_coordinate(task)) * kLength;
        const auto image = static_cast<int>(task);
        const int pixel = (image * plane.down.output_size + y) * plane.across.output_size + x;
        return Run{.image = image,
                   .top = plane.down.origin(y),
                   .left = plane.across.origin(x),
                   .channel = channel,
                   .output_offset = pixel * channels + channel,
                   .outputs_left = plane.across.output_size - x};
    }

    /// Of the run's pack in a pixel of the input, or in a tap of the weights.
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t offset_of(const Run& run, std::uint32_t index) const {
        return index * channels + run.channel;
    }

    /// The number of the pixel at which a row of the input starts.
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t row_start(const Run& run, std::uint32_t y) const {
        return (run.image * plane.down.input_size + y) * plane.across.input_size;
    }
};

/// The windows of a run overlap, so each pixel of a row is loaded once for all of them. A row of the window has `kTaps`
/// taps that are not dilated. Along the other axis it may have any form.
template <typename T, int kTaps, int kStride>
struct DepthwiseRuns {
    static constexpr int kThreads = RunsOfPlane::kThreads;

    // These did best on an H100. Seven also divides the widths that most networks have.
    static constexpr int kLanes = kStride == 1 ? 4 : kPackLanes<T>;
    static constexpr int kLength = kStride == 1 ? 7 : 4;
    static constexpr int kSpan = (kLength - 1) * kStride + kTaps;

    using Pixel = Pack<T, kLanes>;

    RunsOfPlane grid;
    FusedEpilogue epilogue;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const std::uint32_t task = blockIdx.x * kThreads + threadIdx.x;
        if (task >= grid.tasks) {
            return;
        }
        const RunsOfPlane::Run run = grid.run_of<kLanes, kLength>(task);
        float sums[kLength * kLanes] = {};
#pragma unroll 1
        for (int row = 0; row < grid.plane.down.taps; ++row) {
            const int y = run.top + row * grid.plane.down.dilation;
            if (grid.plane.down.holds(y)) {
                add_row(at, run, y, row, sums);
            }
        }
        epilogue.store<T, kLanes>(at, sums, run.channel, run.output_offset, grid.channels, run.outputs_left);
    }

    SARDONYX_DEVICE void add_row(const Addresses& at, const RunsOfPlane::Run& run, int y, int row,
                                 float (&sums)[kLength * kLanes]) const {
        const T* const input = static_cast<const T*>(at.inputs[0]);
        Pixel pixels[kSpan];
#pragma unroll
        for (int index = 0; index < kSpan; ++index) {
            const int x = run.left + index;
            pixels[index] = load_pack_if<kLanes>(grid.plane.across.holds(x), input,
                                                 grid.offset_of(run, grid.row_start(run, y) + x));
        }
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) {
            float weight[kLanes];
            load_floats(static_cast<const T*>(at.inputs[1]) + grid.offset_of(run, row * kTaps + tap), weight);
#pragma unroll
            for (int index = 0; index < kLength * kLanes; ++index) {
                const int lane = index % kLanes;
                sums[index] += weight[lane] * static_cast<float>(pixels[index / kLanes * kStride + tap][lane]);
            }
        }
    }
};

/// A tensor with too few runs to fill the GPU waits for latency. So here a thread has only two channels of one output,
/// and no branch keeps it from starting all its loads at once. A row has `kTaps` taps, and there are no more rows.
template <typename T, int kTaps>
struct DepthwisePairs {
    static constexpr int kThreads = RunsOfPlane::kThreads;
    static constexpr int kLanes = 2;
    static constexpr int kLength = 1;

    RunsOfPlane grid;
    FusedEpilogue epilogue;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const std::uint32_t task = blockIdx.x * kThreads + threadIdx.x;
        if (task >= grid.tasks) {
            return;
        }
        const RunsOfPlane::Run run = grid.run_of<kLanes, kLength>(task);
        const Plane& plane = grid.plane;
        const T* const input = static_cast<const T*>(at.inputs[0]);
        const T* const weights = static_cast<const T*>(at.inputs[1]);
        float sums[kLanes] = {};
#pragma unroll
        for (int row = 0; row < kTaps; ++row) {
            const int y = row < plane.down.taps ? run.top + row * plane.down.dilation : -1;
            const bool has_row = plane.down.holds(y);
            const std::uint32_t start = grid.row_start(run, y);
#pragma unroll
            for (int tap = 0; tap < kTaps; ++tap) {
                const int x = run.left + tap * plane.across.dilation;
                const bool is_inside = has_row && plane.across.holds(x);
                const auto pixel = load_pack_if<kLanes>(is_inside, input, grid.offset_of(run, start + x));
                const auto weight = load_pack_if<kLanes>(is_inside, weights, grid.offset_of(run, row * kTaps + tap));
#pragma unroll
                for (int lane = 0; lane < kLanes; ++lane) {
                    sums[lane] += static_cast<float>(weight[lane]) * static_cast<float>(pixel[lane]);
                }
            }
        }
        epilogue.store<T, kLanes>(at, sums, run.channel, run.output_offset);
    }
};

/// Any window and size, and any number of filters for a channel.
template <typename T, int kLanes>
struct DepthwiseWindows {
    int64_t tasks;
    SlidingWindow window;
    int64_t input_channels;
    int64_t multiplier;
    FusedEpilogue epilogue;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const T* const input = static_cast<const T*>(at.inputs[0]);
        const T* const weights = static_cast<const T*>(at.inputs[1]) + place.channel;
        float sums[kLanes] = {};
        const auto add_taps = [&](const auto& load_pixel) {
            window.visit_taps(place, [&](int64_t pixel, int64_t tap) {
                const Pack<T, kLanes> values = load_pixel(input + pixel * input_channels);
                const Pack<T, kLanes> weight = load_pack<kLanes>(weights + tap * window.channels());
#pragma unroll
                for (int lane = 0; lane < kLanes; ++lane) {
                    sums[lane] += static_cast<float>(weight[lane]) * static_cast<float>(values[lane]);
                }
            });
        };
        if (multiplier == 1) {
            add_taps([&](const T* pixel) { return load_pack<kLanes>(pixel + place.channel); });
        } else {
            int64_t sources[kLanes];
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                sources[lane] = quotient_of(place.channel + lane, multiplier);
            }
            add_taps([&](const T* pixel) {
                Pack<T, kLanes> values;
#pragma unroll
                for (int lane = 0; lane < kLanes; ++lane) {
                    values[lane] = pixel[sources[lane]];
                }
                return values;
            });
        }
        epilogue.store<T, kLanes>(at, sums, place.channel, place.offset);
    }
};

}  // namespace sardonyx::cuda
