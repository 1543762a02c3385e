#pragma once

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/tensor/geometry.h"
#include "kernels/common/window_axis.h"

namespace sardonyx {

struct ConvolutionShape {
    Geometry input;  ///< Batch, channels and the spatial axes.
    Window window;
    int64_t filters;
    int64_t groups = 1;
    ElementType weight_type = ElementType::kFloat32;  ///< As the kernel holds them, where it has a choice.

    [[nodiscard]] Shape output_shape() const { return with_axes({input.shape[0], filters}, &WindowAxis::output_size); }

    /// In ONNX order.
    [[nodiscard]] Shape weight_shape() const { return with_axes({filters, group_channels()}, &WindowAxis::taps); }

    [[nodiscard]] Shape padded_shape() const {
        Shape padded = input.shape.slice(0, 2);
        for (const WindowAxis& axis : window) {
            padded.push_back(axis.pad_begin + axis.input_size + axis.pad_end);
        }
        return padded;
    }

    /// For every axis of the input.
    [[nodiscard]] Shape padding_before() const { return with_axes({0, 0}, &WindowAxis::pad_begin); }

    [[nodiscard]] Geometry channels_last_output(ElementType type) const {
        return Geometry::dense(type, output_shape(), Layout::channels_last(input.rank()));
    }

    [[nodiscard]] int64_t group_channels() const { return input.shape[1] / groups; }

    [[nodiscard]] int64_t tap_count() const {
        int64_t count = 1;
        for (const WindowAxis& axis : window) {
            count = checked_multiply(count, axis.taps);
        }
        return count;
    }

    [[nodiscard]] bool is_padded() const {
        return std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.pad_begin + axis.pad_end > 0; });
    }

    [[nodiscard]] bool is_depthwise() const { return groups > 1 && filters == groups && group_channels() == 1; }

private:
    [[nodiscard]] Shape with_axes(Shape shape, int64_t WindowAxis::* size) const {
        for (const WindowAxis& axis : window) {
            shape.push_back(axis.*size);
        }
        return shape;
    }
};

}  // namespace sardonyx
