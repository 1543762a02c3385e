#pragma once

#include <algorithm>
#include <array>

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/implicit_gemm/implicit_product.h"

namespace sardonyx::cuda {

/// Finds the input under each tap of each row of an `ImplicitProduct` that has short indices.
class PixelWindows {
public:
    static constexpr int kAxes = 3;

    /// The place of a tap in the input is the origin of the window plus the place of the tap in the window.
    struct Place {
        int64_t offset;
        std::array<std::uint32_t, kAxes> coordinates;  ///< In the padding before the input, they wrap around.
    };

    explicit PixelWindows(const ImplicitProduct& product)
        : pixels_(product.pixels()), image_stride_(product.input.strides[0]) {
        for (size_t index = 0; index < product.window.size(); ++index) {
            const size_t source = product.window.size() - 1 - index;
            const WindowAxis& axis = product.window[source];
            axes_[index] = Axis{.outputs = Divisor(axis.output_size),
                                .taps = Divisor(std::max<int64_t>(axis.taps, 1)),
                                .size = static_cast<std::uint32_t>(axis.input_size),
                                .stride = static_cast<std::uint32_t>(axis.stride),
                                .dilation = static_cast<std::uint32_t>(axis.dilation),
                                .padding = static_cast<std::uint32_t>(axis.pad_begin),
                                .input_stride = product.input.strides[source + 2]};
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Place origin(int64_t row) const {
        auto pixel = static_cast<std::uint32_t>(take_coordinate(row, pixels_));
        Place place{row * image_stride_, {}};
#pragma unroll
        for (int index = 0; index < kAxes; ++index) {
            const Axis& axis = axes_[index];
            place.coordinates[index] = axis.outputs.take_coordinate(pixel) * axis.stride - axis.padding;
            place.offset += static_cast<std::int32_t>(place.coordinates[index]) * axis.input_stride;
        }
        return place;
    }

    [[nodiscard]] SARDONYX_DEVICE Place tap(std::uint32_t number) const {
        Place place{};
#pragma unroll
        for (int index = 0; index < kAxes; ++index) {
            const Axis& axis = axes_[index];
            // What is left of the number is the coordinate along the outermost axis.
            const std::uint32_t along = index + 1 < kAxes ? axis.taps.take_coordinate(number) : number;
            place.coordinates[index] = along * axis.dilation;
            place.offset += place.coordinates[index] * axis.input_stride;
        }
        return place;
    }

    [[nodiscard]] SARDONYX_DEVICE bool is_inside(const Place& window, const Place& tap_in_window) const {
        bool inside = true;
#pragma unroll
        for (int index = 0; index < kAxes; ++index) {
            inside &= window.coordinates[index] + tap_in_window.coordinates[index] < axes_[index].size;
        }
        return inside;
    }

private:
    struct Axis {
        Divisor outputs;
        Divisor taps;
        std::uint32_t size = 1;
        std::uint32_t stride = 1;
        std::uint32_t dilation = 1;
        std::uint32_t padding = 0;
        int64_t input_stride = 0;
    };

    int64_t pixels_;
    int64_t image_stride_;
    std::array<Axis, kAxes> axes_{};  // The innermost comes first.
};

}  // namespace sardonyx::cuda
