#pragma once

#include <cmath>

#include "kernels/common/resize_axis.h"
#include "kernels/common/sampling.h"
#include "kernels/cuda/device/words.cuh"
#include "kernels/cuda/resample/channel_runs.cuh"

// Resizing into a dense output.

namespace sardonyx::cuda {

/// From outputs to positions in the input, in fixed point. Floats would be too coarse, and doubles are slow on most
/// GPUs. Results are rounded to 32 bits of fraction, so one that should fall on an element or midway does.
class PositionMap {
public:
    struct Position {
        int64_t whole;
        std::uint32_t fraction;
    };

    PositionMap() = default;

    explicit PositionMap(const ResizeAxis& axis)
        : slope_(fixed(axis.step, axis.divisor)), start_(fixed(axis.origin, axis.divisor) + (Fixed{1} << 31)) {}

    [[nodiscard]] SARDONYX_DEVICE Position at(int64_t output, int64_t low, int64_t high) const {
        const Fixed exact = start_ + slope_ * static_cast<std::uint64_t>(output);
        const auto whole = static_cast<int64_t>(exact >> 64);
        const bool is_within = whole >= low && whole < high;
        return {clamped(whole, low, high), is_within ? static_cast<std::uint32_t>(exact >> 32) : 0};
    }

private:
    using Fixed = __int128_t;  // With 64 bits of fraction.

    static Fixed fixed(long double dividend, long double divisor) {
        return static_cast<Fixed>(std::ldexp(dividend / divisor, 64));
    }

    Fixed slope_ = 0;
    Fixed start_ = 0;
};

/// Its rows are the innermost axes that do not change.
struct NearestResize {
    struct Axis {
        PositionMap positions;
        Extent output_size;
        int64_t input_size;
        int64_t input_stride;    ///< In bytes.
        std::uint32_t rounding;  ///< The fraction that is added before rounding down.
        bool changes;
    };

    RowWords words;
    int rank;
    std::array<Axis, kMaxRank> axes;  ///< The innermost in the output's memory first.

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        std::byte* const to = output_bytes(at, index * words.size());
        int64_t offset = words.take_offset(index);
#pragma unroll 1
        for (int depth = 0; depth < rank; ++depth) {
            const Axis& axis = axes[depth];
            const int64_t output = axis.output_size.take_coordinate(index);
            offset += (axis.changes ? nearest(axis, output) : output) * axis.input_stride;
        }
        return {input_bytes(at, 0, offset), to};
    }

    static SARDONYX_DEVICE int64_t nearest(const Axis& axis, int64_t output) {
        constexpr int64_t kMaxExactFloat = 1 << 22;
        const PositionMap::Position position = axis.positions.at(output, 0, axis.input_size - 1);
        if (position.whole >= kMaxExactFloat) {
            return position.whole + ((int64_t{position.fraction} + axis.rounding) >> 32);
        }
        // As on the CPU, a small position is rounded to float32, because the scale was.
        const auto rounded = static_cast<int64_t>(static_cast<float>(position.whole << 32 | position.fraction));
        return (rounded + axis.rounding) >> 32;
    }
};

/// A linear or cubic filter along one axis. Antialiasing widens it.
struct AxisFilter {
    PositionMap positions;
    int64_t input_size = 1;
    int64_t input_stride = 0;
    int64_t reach = 1;    ///< Half of the taps.
    float sharpness = 1;  ///< Weights fall as if distances were so much shorter.
    float cubic_slope = 0;
    bool cubic = false;
    bool excludes_outside = false;

    /// Calls `visit(offset, weight)` for each tap. `kIsPlain` is for two taps that sum to one.
    template <bool kIsPlain, typename Visitor>
    SARDONYX_DEVICE void for_each_tap(int64_t output, const Visitor& visit) const {
        const PositionMap::Position position = positions.at(output, kIsPlain ? 0 : -1, input_size - (kIsPlain ? 1 : 0));
        const float fraction = static_cast<float>(position.fraction) * 0x1p-32F;
        if constexpr (kIsPlain) {
            // Zero times an infinity is NaN, so a position that falls on one element takes half of it twice.
            const bool is_between = position.fraction != 0;
            const float rest = static_cast<float>(0U - position.fraction) * 0x1p-32F;
            visit(position.whole * input_stride, is_between ? rest : 0.5F);
            visit((position.whole + (is_between ? 1 : 0)) * input_stride, is_between ? fraction : 0.5F);
        } else {
            for (int64_t tap = 1 - reach; tap <= reach; ++tap) {
                const int64_t input = clamped(position.whole + tap, 0, input_size - 1);
                const float distance = std::fabs(static_cast<float>(tap) - fraction) * sharpness;
                const float weight = cubic ? cubic_weight(distance, cubic_slope) : greatest(1 - distance, 0.0F);
                const bool counts = weight != 0 && (input == position.whole + tap || !excludes_outside);
                if (counts || reach > 1) {
                    visit(input * input_stride, counts ? weight : 0);
                }
            }
        }
    }
};

/// Applies the filters of two axes to a run of the output's innermost axis. A filter as it is made changes nothing.
struct InterpolationPass {
    struct Axis {
        Extent output_size;
        int64_t input_stride;  ///< Zero where there is a filter.
        int filter;            ///< Or -1.
    };

    std::array<AxisFilter, 2> filters;  ///< The inner first.
    ElementType input_type;
    ElementType output_type;
    int rank;
    std::array<Axis, kMaxRank> axes;  ///< The innermost in the output's memory first. It counts runs.
};

template <int kLanes, bool kIsPlain>
struct Interpolate {
    int64_t tasks;
    InterpolationPass pass;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        int64_t offset = 0;
        int64_t inner = 0;
        int64_t outer = 0;
#pragma unroll 1
        for (int depth = 0; depth < pass.rank; ++depth) {
            const InterpolationPass::Axis& axis = pass.axes[depth];
            const int64_t coordinate = axis.output_size.take_coordinate(rest);
            offset += coordinate * axis.input_stride;
            inner = axis.filter == 0 ? coordinate : inner;
            outer = axis.filter == 1 ? coordinate : outer;
        }
        RunSum<kLanes> sum;
        float total = 0;
        pass.filters[1].template for_each_tap<kIsPlain>(outer, [&](int64_t row, float row_weight) {
            pass.filters[0].template for_each_tap<kIsPlain>(inner, [&](int64_t column, float weight) {
                sum.add(row_weight * weight,
                        RunSum<kLanes>::load(pass.input_type, at.inputs[0], offset + row + column));
                total += row_weight * weight;
            });
        });
        if constexpr (!kIsPlain) {
            RunSum<kLanes> mean;
            mean.add(total != 0 ? 1 / total : 0, sum);
            sum = mean;
        }
        sum.store(pass.output_type, at.output, task * kLanes);
    }
};

}  // namespace sardonyx::cuda
