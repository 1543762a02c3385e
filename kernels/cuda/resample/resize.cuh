#pragma once

#include "kernels/common/resize_axis.h"
#include "kernels/common/resize_method.h"
#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"

// Resizing into a dense output, with a task for each element.

namespace sardonyx::cuda {

struct ResizedAxis {
    ResizeAxis mapping;
    int64_t input_stride;
    bool changes;

    [[nodiscard]] SARDONYX_DEVICE double position(int64_t output, double low, double high) const {
        return limited((static_cast<double>(output) * mapping.step + mapping.origin) / mapping.divisor, low, high);
    }
};

struct ResizedAxes {
    int rank;
    std::array<ResizedAxis, kMaxRank> axes;  ///< The innermost in the output's memory first.
};

struct NearestResize {
    int64_t tasks;
    ResizedAxes tensor;
    int element_size;
    NearestRounding rounding;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        int64_t offset = 0;
        for (int index = 0; index < tensor.rank; ++index) {
            const ResizedAxis& axis = tensor.axes[index];
            const int64_t output = take_coordinate(rest, axis.mapping.output_size);
            offset += (axis.changes ? nearest(axis, output) : output) * axis.input_stride;
        }
        copy_run(element_size, at.inputs[0], offset, at.output, task);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t nearest(const ResizedAxis& axis, int64_t output) const {
        using Rounding = NearestRounding;
        const double exact = axis.position(output, 0, static_cast<double>(axis.mapping.input_size - 1));
        // The CPU rounds small positions to float32 too, as the scale was rounded.
        const double position = exact < 0x1p22 ? static_cast<float>(exact) : exact;
        const bool rounds_up = rounding == Rounding::kUp || rounding == Rounding::kHalfDown ||
                               (rounding == Rounding::kUpIfShrinking && axis.mapping.scale < 1);
        const double half = rounding == Rounding::kHalfDown || rounding == Rounding::kHalfUp ? 0.5 : 0;
        const auto input = static_cast<int64_t>(rounds_up ? std::ceil(position - half) : std::floor(position + half));
        return clamped(input, 0, axis.mapping.input_size - 1);
    }
};

/// Linear or cubic, without antialiasing, along the axis `axis` alone.
struct AxisInterpolation {
    int64_t tasks;
    ResizedAxes tensor;
    int axis;
    ElementType input_type;
    ElementType output_type;
    bool cubic;
    float cubic_slope;
    bool excludes_outside;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        int64_t offset = 0;
        int64_t output = 0;
        for (int index = 0; index < tensor.rank; ++index) {
            const int64_t coordinate = take_coordinate(rest, tensor.axes[index].mapping.output_size);
            output = index == axis ? coordinate : output;
            offset += index == axis ? 0 : coordinate * tensor.axes[index].input_stride;
        }
        const ResizedAxis& resized = tensor.axes[axis];
        const int64_t size = resized.mapping.input_size;
        const double position = resized.position(output, -1, static_cast<double>(size));
        const auto below = static_cast<int64_t>(std::floor(position));
        const auto fraction = static_cast<float>(position - std::floor(position));
        const int reach = cubic ? 2 : 1;
        float sum = 0;
        float total_weight = 0;
        for (int tap = 1 - reach; tap <= reach; ++tap) {
            const int64_t input = clamped(below + tap, 0, size - 1);
            const float weight = weight_at(std::fabs(static_cast<float>(tap) - fraction));
            if (weight != 0 && (input == below + tap || !excludes_outside)) {
                sum += weight * load_float(input_type, at.inputs[0], offset + input * resized.input_stride);
                total_weight += weight;
            }
        }
        store_float(output_type, at.output, task, total_weight != 0 ? sum / total_weight : 0);
    }

    [[nodiscard]] SARDONYX_DEVICE float weight_at(float distance) const {
        if (!cubic) {
            return 1 - distance;
        }
        return distance <= 1 ? ((cubic_slope + 2) * distance - (cubic_slope + 3)) * distance * distance + 1
                             : cubic_slope * (distance - 1) * (distance - 2) * (distance - 2);
    }
};

}  // namespace sardonyx::cuda
