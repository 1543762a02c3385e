#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/common/resize_method.h"

// Which pixels make up a point of an image, and with what weights. All of it is constexpr, so that a GPU can call it.

namespace sardonyx {

template <typename T>
struct WeightedOffset {
    std::int64_t offset;
    T weight;
};

/// Keys' cubic convolution kernel, whose slope at a distance of one is `slope`.
template <typename T>
constexpr T cubic_weight(T distance, T slope) {
    const T x = distance < 0 ? -distance : distance;
    if (x <= 1) {
        return ((slope + 2) * x - (slope + 3)) * x * x + 1;
    }
    return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
}

/// How many pixels along an axis make up a point.
constexpr int taps_of(Interpolation interpolation) {
    return 1 << static_cast<int>(interpolation);
}

/// The pixel that stands for an index beyond the image, or -1 for a zero.
constexpr std::int64_t pixel_beyond(std::int64_t index, std::int64_t size, const SamplingMethod& method) {
    if (method.surroundings == Surroundings::kZeros) {
        return -1;
    }
    if (method.surroundings == Surroundings::kBorder || size == 1) {
        return index < 0 ? 0 : size - 1;
    }
    // The mirrors stand on the outermost pixels if the corners are aligned, and otherwise just beyond them.
    const std::int64_t period = method.align_corners ? 2 * (size - 1) : 2 * size;
    const std::int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - phase - (method.align_corners ? 0 : 1);
}

/// A coordinate in pixels, which may be anything. NaN lies far before the image.
template <typename T>
class AxisPoint {
public:
    constexpr explicit AxisPoint(T coordinate) {
        constexpr T kFar = 0x1p40;
        const T position = coordinate > -kFar ? (coordinate < kFar ? coordinate : kFar) : -kFar;
        const auto truncated = static_cast<std::int64_t>(position);
        below_ = truncated - (position < static_cast<T>(truncated) ? 1 : 0);
        fraction_ = position - static_cast<T>(below_);
    }

    /// One of the `taps_of(interpolation)` indices around it, which may lie beyond the image.
    [[nodiscard]] constexpr WeightedOffset<T> tap(Interpolation interpolation, int index) const {
        if (interpolation == Interpolation::kLinear) {
            return {below_ + index, index == 0 ? 1 - fraction_ : fraction_};
        }
        if (interpolation == Interpolation::kNearest) {
            const bool rounds_up = 2 * fraction_ > 1 || (2 * fraction_ == 1 && below_ % 2 != 0);
            return {below_ + (rounds_up ? 1 : 0), 1};
        }
        return {below_ + index - 1, cubic_weight(static_cast<T>(index - 1) - fraction_, T{-0.75})};
    }

private:
    std::int64_t below_ = 0;
    T fraction_ = 0;
};

/// From -1 to 1 across an axis, as AffineGrid counts.
template <typename T>
constexpr T grid_coordinate(std::int64_t index, std::int64_t size, bool align_corners) {
    return align_corners ? static_cast<T>(2 * index) / static_cast<T>(size > 1 ? size - 1 : 1) - 1
                         : static_cast<T>(2 * index + 1) / static_cast<T>(size) - 1;
}

}  // namespace sardonyx
