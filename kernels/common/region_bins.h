#pragma once

#include "kernels/common/sampling.h"

namespace sardonyx {

/// How RoiAlign cuts a box into bins along one axis of an image.
struct RegionAxis {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t bins;
    std::int64_t sampling_ratio;
    float scale;
    bool half_pixel;
};

/// The sample points of one bin along one axis. It is constexpr, so that a GPU can use it.
template <typename T>
class BinSamples {
public:
    struct Neighbours {
        WeightedOffset<T> below;
        WeightedOffset<T> above;
        bool are_on_image;
    };

    constexpr BinSamples(const RegionAxis& axis, T box_start, T box_end, std::int64_t bin)
        : size_(axis.size), stride_(axis.stride) {
        const auto scale = static_cast<T>(axis.scale);
        const T shift = axis.half_pixel ? T{0.5} : 0;
        const T start = box_start * scale - shift;
        const T length = box_end * scale - shift - start;
        bin_length_ = (axis.half_pixel ? length : std::max<T>(length, 1)) / static_cast<T>(axis.bins);
        start_ = start + static_cast<T>(bin) * bin_length_;
        if (axis.sampling_ratio > 0) {
            visited_ = axis.sampling_ratio;
            count_ = static_cast<T>(visited_);
        } else if (bin_length_ > 0 && std::isfinite(bin_length_)) {
            // A box may be vast, but its samples are then over half a pixel apart, and only those on the image count.
            count_ = std::ceil(bin_length_);
            first_ = std::max<T>(0, std::floor((-1 - start_) / bin_length_ * count_) - 1);
            visited_ = static_cast<std::int64_t>(std::clamp<T>(count_ - first_, 0, static_cast<T>(2 * size_ + 8)));
        }
    }

    [[nodiscard]] constexpr T count() const { return count_; }
    [[nodiscard]] constexpr std::int64_t visited() const { return visited_; }

    /// The two pixels around a sample.
    [[nodiscard]] constexpr Neighbours neighbours(std::int64_t sample) const {
        const T position = start_ + (first_ + static_cast<T>(sample) + T{0.5}) * bin_length_ / count_;
        if (!(position >= -1 && position <= static_cast<T>(size_)) || size_ == 0) {
            return {};
        }
        const auto below = std::clamp<std::int64_t>(static_cast<std::int64_t>(position), 0, size_ - 1);
        const std::int64_t above = std::min(below + 1, size_ - 1);
        const T fraction = above > below ? std::max<T>(position - static_cast<T>(below), 0) : 0;
        return {{below * stride_, 1 - fraction}, {above * stride_, fraction}, true};
    }

private:
    std::int64_t size_;
    std::int64_t stride_;
    T start_ = 0;
    T bin_length_ = 0;
    T count_ = 0;
    T first_ = 0;
    std::int64_t visited_ = 0;
};

}  // namespace sardonyx
