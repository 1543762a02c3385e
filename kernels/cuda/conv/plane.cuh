#pragma once

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <type_traits>

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"

namespace sardonyx::cuda {

/// The pack at an offset or else zeros, as in the padding. It compiles to a predicated load, and no branch. The offset
/// counts as signed, but its type lets it wrap around where it is not used.
template <int kLanes, typename T>
SARDONYX_DEVICE Pack<T, kLanes> load_pack_if(bool is_inside, const T* data, std::uint32_t offset) {
    // As words, because the compiler would choose between 16-bit floats one by one.
    constexpr int kBytes = sizeof(T) * kLanes;
    using Word = std::conditional_t<kBytes == 2, std::uint16_t, std::uint32_t>;
    using Words = Pack<Word, kBytes / sizeof(Word)>;
    Words words{};
    if (is_inside) {
        words = *reinterpret_cast<const Words*>(data + static_cast<int>(offset));
    }
    return bits_as<Pack<T, kLanes>>(words);
}

/// The window of a convolution with one or two spatial axes, for kernels that count in 32 bits.
struct Plane {
    /// No position is this far from zero, in the padding either.
    static constexpr int kFar = 1 << 30;

    struct Axis {
        int input_size = 1;
        int output_size = 1;
        int taps = 1;
        int stride = 1;
        int dilation = 1;
        int pad_begin = 0;

        /// The position of an output's first tap.
        [[nodiscard]] SARDONYX_DEVICE int origin(std::uint32_t output) const {
            return static_cast<int>(output) * stride - pad_begin;
        }

        [[nodiscard]] SARDONYX_DEVICE bool holds(int position) const {
            return static_cast<unsigned>(position) < static_cast<unsigned>(input_size);
        }
    };

    Axis down;
    Axis across;

    /// Nothing for three axes, for an empty input, or if some offset would not fit.
    static std::optional<Plane> of(const ConvolutionShape& shape) {
        int64_t reach = 1;
        for (size_t axis = 0; axis < shape.input.rank(); ++axis) {
            reach += (shape.input.shape[axis] - 1) * std::abs(shape.input.strides[axis]);
        }
        const int64_t largest_offset =
            std::max({reach, element_count(shape.output_shape()), element_count(shape.weight_shape())});
        if (shape.window.size() > 2 || shape.input.element_count() == 0 ||
            largest_offset > std::numeric_limits<int>::max() || std::ranges::max(shape.padded_shape()) >= kFar) {
            return std::nullopt;
        }
        return Plane{narrowed(shape.window.size() == 2 ? shape.window[0] : WindowAxis()),
                     narrowed(shape.window.back())};
    }

private:
    static Axis narrowed(const WindowAxis& axis) {
        return {static_cast<int>(axis.input_size), static_cast<int>(axis.output_size),
                static_cast<int>(axis.taps),       static_cast<int>(axis.stride),
                static_cast<int>(axis.dilation),   static_cast<int>(axis.pad_begin)};
    }
};

}  // namespace sardonyx::cuda
