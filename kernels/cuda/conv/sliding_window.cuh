#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "core/tensor/geometry.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/packs.cuh"

// Windows of any form and size over channels-last tensors. A task computes a pack of channels of one output pixel.

namespace sardonyx::cuda {

inline constexpr int kMaxSpatialAxes = 3;

/// Calls `visit.template operator()<kLanes>()` with the widest pack if that divides the channels, or else with one.
template <typename T, typename Visitor>
auto with_lanes_for(int64_t channels, const Visitor& visit) {
    return channels % kPackLanes<T> == 0 ? visit.template operator()<kPackLanes<T>>() : visit.template operator()<1>();
}

SARDONYX_DEVICE int64_t quotient_of(int64_t number, int64_t divisor) {
    if (divisor != 1) {
        take_coordinate(number, divisor);
    }
    return number;
}

/// How many steps it takes to go at least so far. The distance may be negative.
SARDONYX_DEVICE int64_t steps_to_cover(int64_t distance, int64_t step) {
    return distance <= 0 ? 0 : quotient_of(distance + step - 1, step);
}

/// The taps of one output whose positions are at least `low` and below `high`.
struct TapRange {
    int first;
    int last;
    int64_t origin;  ///< The position of tap zero.

    SARDONYX_DEVICE TapRange(const WindowAxis& axis, int64_t output, int64_t low, int64_t high)
        : origin(output * axis.stride - axis.pad_begin) {
        first = static_cast<int>(least(steps_to_cover(low - origin, axis.dilation), axis.taps));
        last = static_cast<int>(least(steps_to_cover(high - origin, axis.dilation), axis.taps));
    }
};

/// A stretch of the taps along a window's last axis.
struct TapColumns {
    int first = 0;
    int last = std::numeric_limits<int>::max();
};

class SlidingWindow {
public:
    /// Where a task is in the output.
    struct Place {
        int64_t image;
        std::array<int64_t, kMaxSpatialAxes> position;
        int64_t channel;
        int64_t offset;
    };

    SlidingWindow(const Window& window, const Geometry& output, int lanes)
        : lanes_(lanes), channels_(output.shape[1]), packs_(channels_ / lanes) {
        std::ranges::copy_backward(window, axes_.end());
        std::ranges::transform(output.shape.from(2), sizes_.end() - window.size(),
                               [](int64_t size) { return Extent(size); });
    }

    /// Of the output.
    [[nodiscard]] constexpr int64_t channels() const { return channels_; }

    /// Those in front that the tensor lacks have size one.
    [[nodiscard]] constexpr const WindowAxis& axis(int index) const { return axes_[index]; }

    [[nodiscard]] SARDONYX_DEVICE Place place_of(int64_t task) const {
        Place place{};
        place.offset = task * lanes_;
        place.channel = packs_.take_coordinate(task) * lanes_;
#pragma unroll
        for (int axis = kMaxSpatialAxes - 1; axis >= 0; --axis) {
            place.position[axis] = sizes_[axis].take_coordinate(task);
        }
        place.image = task;
        return place;
    }

    /// Calls `visit(pixel, tap)`, with row-major numbers, for each tap within the input.
    template <typename Visitor>
    SARDONYX_DEVICE void visit_taps(const Place& place, const Visitor& visit, TapColumns wanted = {}) const {
        const TapRange planes(axes_[0], place.position[0], 0, axes_[0].input_size);
        const TapRange rows(axes_[1], place.position[1], 0, axes_[1].input_size);
        const TapRange columns(axes_[2], place.position[2], 0, axes_[2].input_size);
        const int first_column = greatest(columns.first, wanted.first);
        const int last_column = least(columns.last, wanted.last);
#pragma unroll 1
        for (int plane = planes.first; plane < planes.last; ++plane) {
            const int64_t z = place.image * axes_[0].input_size + planes.origin + plane * axes_[0].dilation;
#pragma unroll 1
            for (int row = rows.first; row < rows.last; ++row) {
                const int64_t y = z * axes_[1].input_size + rows.origin + row * axes_[1].dilation;
                const int64_t pixel = y * axes_[2].input_size + columns.origin;
                const int64_t tap = (plane * axes_[1].taps + row) * axes_[2].taps;
                // The loads of the commonest row are then in flight together.
#pragma unroll 3
                for (int column = first_column; column < last_column; ++column) {
                    visit(pixel + column * axes_[2].dilation, tap + column);
                }
            }
        }
    }

    /// With `ceil_mode`, the last window may reach beyond the padding. Those taps never count.
    [[nodiscard]] SARDONYX_DEVICE int64_t count_taps(const Place& place, bool counts_padding) const {
        int64_t count = 1;
#pragma unroll
        for (int index = 0; index < kMaxSpatialAxes; ++index) {
            const WindowAxis& axis = axes_[index];
            const TapRange taps(axis, place.position[index], counts_padding ? -axis.pad_begin : 0,
                                axis.input_size + (counts_padding ? axis.pad_end : 0));
            count *= taps.last - taps.first;
        }
        return count;
    }

    /// For operators that undo the sliding, whose output is what the windows lie on. Calls `visit(window, tap)`, with
    /// row-major numbers, for each window that lays a tap on the place. Windows count on through the images.
    template <typename Visitor>
    SARDONYX_DEVICE void visit_windows(const Place& place, const Visitor& visit) const {
        visit_windows_along<0>(place, place.image, 0, visit);
    }

private:
    template <int kAxis, typename Visitor>
    SARDONYX_DEVICE void visit_windows_along(const Place& place, int64_t window, int64_t tap,
                                             const Visitor& visit) const {
        if constexpr (kAxis == kMaxSpatialAxes) {
            visit(window, tap);
        } else {
            // The place is reached in strides and dilations. Trying each number of the longer ones takes fewer turns.
            const WindowAxis& axis = axes_[kAxis];
            const bool tries_taps = axis.dilation > axis.stride;
            const int64_t long_step = greatest(axis.stride, axis.dilation);
            const int64_t short_step = least(axis.stride, axis.dilation);
            const int64_t long_count = tries_taps ? axis.taps : axis.output_size;
            const int64_t short_count = tries_taps ? axis.output_size : axis.taps;
            const int64_t distance = place.position[kAxis] + axis.pad_begin;
            const int64_t first = steps_to_cover(distance - (short_count - 1) * short_step, long_step);
            const int64_t last = least(steps_to_cover(distance + 1, long_step), long_count);
#pragma unroll 1
            for (int64_t longs = first; longs < last; ++longs) {
                const int64_t rest = distance - longs * long_step;
                const int64_t shorts = quotient_of(rest, short_step);
                if (shorts * short_step == rest) {
                    visit_windows_along<kAxis + 1>(place, window * axis.output_size + (tries_taps ? shorts : longs),
                                                   tap * axis.taps + (tries_taps ? longs : shorts), visit);
                }
            }
        }
    }

    int lanes_;
    int64_t channels_;
    Extent packs_;
    std::array<WindowAxis, kMaxSpatialAxes> axes_;
    std::array<Extent, kMaxSpatialAxes> sizes_;
};

}  // namespace sardonyx::cuda
