#pragma once

#include "kernels/common/pooling_kind.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"

// Windows that slide over channels-last floats. A task computes a few neighbouring channels of one output pixel.

namespace sardonyx::cuda {

inline constexpr size_t kMaxSpatialAxes = 3;

struct SlidingWindow {
    /// Where a task is.
    struct Place {
        int64_t image;
        std::array<int64_t, kMaxSpatialAxes> outputs;
        int64_t channel;
        int lanes;
        int64_t output_offset;
    };

    ElementType type;
    std::array<WindowAxis, kMaxSpatialAxes> axes;  ///< Those in front that the tensor lacks have size one.
    int64_t output_channels;
    int lanes;
    int64_t tasks_per_pixel;

    [[nodiscard]] SARDONYX_DEVICE Place place_of(int64_t task) const {
        Place place{};
        place.channel = take_coordinate(task, tasks_per_pixel) * lanes;
        place.lanes = static_cast<int>(least(lanes, output_channels - place.channel));
        place.output_offset = task * output_channels + place.channel;
        place.outputs[2] = take_coordinate(task, axes[2].output_size);
        place.outputs[1] = take_coordinate(task, axes[1].output_size);
        place.outputs[0] = take_coordinate(task, axes[0].output_size);
        place.image = task;
        return place;
    }

    /// Calls `visitor(pixel, tap)`, with row-major numbers, for each tap that lies within the input.
    template <typename Visitor>
    SARDONYX_DEVICE void visit_taps(const Place& place, const Visitor& visitor) const {
        visit_axis<0>(place, place.image, 0, visitor);
    }

    template <size_t kAxis, typename Visitor>
    SARDONYX_DEVICE void visit_axis(const Place& place, int64_t pixel, int64_t tap, const Visitor& visitor) const {
        if constexpr (kAxis == kMaxSpatialAxes) {
            visitor(pixel, tap);
        } else {
            const WindowAxis& axis = axes[kAxis];
            int64_t position = place.outputs[kAxis] * axis.stride - axis.pad_begin;
            for (int index = 0; index < axis.taps && position < axis.input_size; ++index, position += axis.dilation) {
                if (position >= 0) {
                    visit_axis<kAxis + 1>(place, pixel * axis.input_size + position, tap * axis.taps + index, visitor);
                }
            }
        }
    }

    /// With `ceil_mode`, the last window may reach beyond the padding.
    [[nodiscard]] SARDONYX_DEVICE int64_t taps_within_padding(const Place& place) const {
        int64_t count = 1;
        for (size_t index = 0; index < kMaxSpatialAxes; ++index) {
            const WindowAxis& axis = axes[index];
            const int64_t room = axis.pad_begin + axis.input_size + axis.pad_end - place.outputs[index] * axis.stride;
            count *= clamped((room + axis.dilation - 1) / axis.dilation, 0, axis.taps);
        }
        return count;
    }
};

struct WindowPooling {
    int64_t tasks;
    SlidingWindow window;
    PoolingKind kind;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const bool maximum = kind == PoolingKind::kMaximum;
        Quad result = splat(maximum ? -kInfinity : 0);
        int64_t count = 0;
        window.visit_taps(place, [&](int64_t pixel, int64_t /*tap*/) {
            const Quad x =
                load_quad(window.type, at.inputs[0], pixel * window.output_channels + place.channel, 1, place.lanes);
            result = each_lane([&](int lane) {
                const float larger = x[lane] > result[lane] || std::isnan(x[lane]) ? x[lane] : result[lane];
                return maximum ? larger : result[lane] + x[lane];
            });
            ++count;
        });
        if (!maximum && kind != PoolingKind::kSum) {
            count = kind == PoolingKind::kAverage ? count : window.taps_within_padding(place);
            const float scale = 1 / static_cast<float>(greatest(count, 1));
            result = each_lane([&](int lane) { return result[lane] * scale; });
        }
        store_quad(window.type, at.output, place.output_offset, 1, place.lanes, result);
    }
};

/// It suits depthwise filters, and is slow for others. Inputs 2 and 3 are a bias and a residual that lies like the
/// output.
struct DirectConvolution {
    int64_t tasks;
    SlidingWindow window;
    int64_t input_channels;
    int64_t channels_per_group;
    int64_t filters_per_group;

    /// 1 if each lane is a group of its own with one channel, and 0 if the lanes share a group.
    int64_t input_step;

    // In the weights.
    int64_t filter_stride;
    int64_t channel_stride;
    int64_t tap_stride;

    bool has_bias;
    bool has_residual;
    UnaryFunction activation;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const auto input = [&](size_t index, int64_t offset, int64_t step) {
            return load_quad(window.type, at.inputs[index], offset, step, place.lanes);
        };
        const int64_t first_channel =
            input_step == 1 ? place.channel : place.channel / filters_per_group * channels_per_group;
        Quad result = has_bias ? input(2, place.channel, 1) : splat(0);
        window.visit_taps(place, [&](int64_t pixel, int64_t tap) {
            int64_t weight = place.channel * filter_stride + tap * tap_stride;
            for (int64_t channel = 0; channel < channels_per_group; ++channel, weight += channel_stride) {
                const Quad x = input(0, pixel * input_channels + first_channel + channel, input_step);
                const Quad weights = input(1, weight, filter_stride);
                result = each_lane([&](int lane) { return result[lane] + x[lane] * weights[lane]; });
            }
        });
        const Quad residual = has_residual ? input(3, place.output_offset, 1) : splat(0);
        store_quad(window.type, at.output, place.output_offset, 1, place.lanes,
                   each_lane([&](int lane) { return apply_common(activation, result[lane] + residual[lane]); }));
    }
};

}  // namespace sardonyx::cuda
