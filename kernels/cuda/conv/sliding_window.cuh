#pragma once

#include <algorithm>
#include <array>

#include "core/tensor/geometry.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/device/indices.cuh"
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

class SlidingWindow {
public:
    /// Where a task is in the output.
    struct Place {
        int64_t image;
        int64_t z;
        int64_t y;
        int64_t x;
        int64_t channel;
        int64_t offset;
    };

    SlidingWindow(const Window& window, const Geometry& output, int lanes)
        : lanes_(lanes), channels_(output.shape[1]), packs_(channels_ / lanes) {
        std::ranges::copy_backward(window, axes_.end());
        std::ranges::copy_backward(output.shape.from(2), sizes_.end());
    }

    /// Of the output.
    [[nodiscard]] constexpr int64_t channels() const { return channels_; }

    /// Those in front that the tensor lacks have size one.
    [[nodiscard]] constexpr const WindowAxis& axis(int index) const { return axes_[index]; }

    [[nodiscard]] SARDONYX_DEVICE Place place_of(int64_t task) const {
        Place place{};
        place.offset = task * lanes_;
        place.channel = take_coordinate(task, packs_) * lanes_;
        place.x = take_coordinate(task, sizes_[2]);
        place.y = take_coordinate(task, sizes_[1]);
        place.z = sizes_[0] == 1 ? 0 : take_coordinate(task, sizes_[0]);
        place.image = task;
        return place;
    }

    /// Calls `visit(pixel, tap)`, with row-major numbers, for each tap within the input. Returns how many there were.
    template <typename Visitor>
    SARDONYX_DEVICE int64_t visit_taps(const Place& place, const Visitor& visit) const {
        const TapRange planes(axes_[0], place.z, 0, axes_[0].input_size);
        const TapRange rows(axes_[1], place.y, 0, axes_[1].input_size);
        const TapRange columns(axes_[2], place.x, 0, axes_[2].input_size);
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
                for (int column = columns.first; column < columns.last; ++column) {
                    visit(pixel + column * axes_[2].dilation, tap + column);
                }
            }
        }
        return int64_t{planes.last - planes.first} * (rows.last - rows.first) * (columns.last - columns.first);
    }

    /// With `ceil_mode`, the last window may reach beyond the padding.
    [[nodiscard]] SARDONYX_DEVICE int64_t taps_within_padding(const Place& place) const {
        const auto along = [](const WindowAxis& axis, int64_t output) -> int64_t {
            return TapRange(axis, output, -axis.pad_begin, axis.input_size + axis.pad_end).last;
        };
        return along(axes_[0], place.z) * along(axes_[1], place.y) * along(axes_[2], place.x);
    }

private:
    int lanes_;
    int64_t channels_;
    int64_t packs_;
    std::array<WindowAxis, kMaxSpatialAxes> axes_;
    std::array<int64_t, kMaxSpatialAxes> sizes_{1, 1, 1};
};

}  // namespace sardonyx::cuda
