#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "core/tensor/layout.h"

// How strides follow from shapes. A `Size` is a number for a kernel, and an expression for a plan.

namespace sardonyx {

template <typename Size>
AxisVector<Size> dense_strides(const AxisVector<Size>& shape, const Layout& layout) {
    AxisVector<Size> strides(shape.size());
    Size stride = 1;
    for (size_t position = shape.size(); position-- > 0;) {
        const size_t axis = layout.axis_at(position);
        strides[axis] = stride;
        stride = shape[axis] == 0 ? stride : stride * shape[axis];
    }
    return strides;
}

/// Whether two sets of strides put each element at the same offset.
template <typename Size>
bool have_same_offsets(const AxisVector<Size>& shape, const AxisVector<Size>& left, const AxisVector<Size>& right) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] != 1 && left[axis] != right[axis]) {
            return false;
        }
    }
    return true;
}

template <typename Size>
bool are_dense(const AxisVector<Size>& shape, const AxisVector<Size>& strides, const Layout& layout) {
    return layout.fits(shape.size()) && (std::ranges::find(shape, Size(0)) != shape.end() ||
                                         have_same_offsets(shape, strides, dense_strides(shape, layout)));
}

/// For the same elements repeated to fill a shape of the given rank, by NumPy's rule.
template <typename Size>
AxisVector<Size> broadcast_strides(const AxisVector<Size>& shape, const AxisVector<Size>& strides, size_t rank) {
    AxisVector<Size> result(rank - shape.size(), 0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        result.push_back(shape[axis] == 1 ? 0 : strides[axis]);
    }
    return result;
}

/// For the same elements in row-major order under another shape, or nothing if that takes a copy.
template <typename Size>
std::optional<AxisVector<Size>> reshaped_strides(const AxisVector<Size>& shape, const AxisVector<Size>& strides,
                                                 const AxisVector<Size>& target) {
    if (are_dense(shape, strides, Layout())) {
        return dense_strides(target, Layout());
    }

    // Each run of evenly spaced source axes can be cut up freely, but no target axis may straddle two runs.
    AxisVector<Size> result(target.size());
    size_t source_axis = shape.size();
    Size run_length = 1;
    Size run_stride = 1;
    for (size_t axis = target.size(); axis-- > 0;) {
        while (run_length % target[axis] != 0) {
            --source_axis;
            if (run_length == 1) {
                run_stride = strides[source_axis];
            } else if (shape[source_axis] != 1 && strides[source_axis] != run_stride * run_length) {
                return std::nullopt;
            }
            run_length = run_length * shape[source_axis];
        }
        result[axis] = run_stride;
        run_stride = run_stride * target[axis];
        run_length = run_length / target[axis];
    }
    return result;
}

/// Axis `i` of the result is the old axis `permutation[i]`.
template <typename Size>
AxisVector<Size> permuted(const AxisVector<Size>& axes, std::span<const int64_t> permutation) {
    AxisVector<Size> result;
    for (const int64_t axis : permutation) {
        result.push_back(axes[axis]);
    }
    return result;
}

}  // namespace sardonyx
