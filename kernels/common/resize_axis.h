#pragma once

#include "core/tensor/shape.h"

namespace sardonyx {

/// Where the elements along one axis of a resized tensor come from.
struct ResizeAxis {
    int64_t input_size = 1;
    int64_t output_size = 1;
    double scale = 1;

    double step = 1;
    double origin = 0;
    double divisor = 1;

    /// The coordinate in the input. Dividing last keeps it exact where it falls on an element or midway between two.
    [[nodiscard]] double position(int64_t output) const {
        return (static_cast<double>(output) * step + origin) / divisor;
    }

    [[nodiscard]] bool is_identity() const { return input_size == output_size && step == divisor && origin == 0; }
};

using ResizeAxes = AxisVector<ResizeAxis>;

}  // namespace sardonyx
