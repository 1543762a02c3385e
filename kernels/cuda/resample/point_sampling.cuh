#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/resample/channel_runs.cuh"
#include "kernels/cuda/resample/point_sampling.h"

namespace sardonyx::cuda {

/// The images in input 0.
struct SampledImages {
    struct Axis {
        int64_t size;
        int64_t stride;
    };

    ElementType type;
    SamplingMethod method;
    int rank;
    int64_t image_stride;
    int64_t channel_stride;
    std::array<Axis, kMaxSampledAxes> axes;  ///< The last one first.

    /// Calls `visit(offset, weight)` for the pixels around a coordinate, or once for an axis that the images lack.
    template <typename Visitor>
    SARDONYX_DEVICE void for_each_tap(int axis, float coordinate, const Visitor& visit) const {
        const Interpolation interpolation = axis < rank ? method.interpolation : Interpolation::kNearest;
        const AxisPoint<float> point(coordinate);
        const int64_t size = axes[axis].size;
#pragma unroll 1
        for (int index = 0; index < taps_of(interpolation); ++index) {
            const WeightedOffset<float> tap = point.tap(interpolation, index);
            const int64_t pixel =
                tap.offset >= 0 && tap.offset < size ? tap.offset : pixel_beyond(tap.offset, size, method);
            if (pixel >= 0) {
                visit(pixel * axes[axis].stride, tap.weight);
            }
        }
    }

    /// `coordinate(axis)` counts pixels.
    template <int kLanes, typename Coordinates>
    [[nodiscard]] SARDONYX_DEVICE RunSum<kLanes> sample(const Addresses& at, int64_t image, int64_t channel,
                                                        float weight, const Coordinates& coordinate) const {
        const float x = coordinate(0);
        const float y = rank > 1 ? coordinate(1) : 0;
        const float z = rank > 2 ? coordinate(2) : 0;
        const int64_t first = image * image_stride + channel * channel_stride;
        RunSum<kLanes> sum;
        for_each_tap(2, z, [&](int64_t plane, float plane_weight) {
            for_each_tap(1, y, [&](int64_t row, float row_weight) {
                for_each_tap(0, x, [&](int64_t column, float column_weight) {
                    sum.add(weight * plane_weight * row_weight * column_weight,
                            RunSum<kLanes>::load(type, at.inputs[0], first + plane + row + column));
                });
            });
        });
        return sum;
    }
};

template <int kLanes>
struct SampleGrid {
    int64_t tasks;
    SampledImages images;
    Extent runs;
    Extent points;
    bool is_channels_last;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t image = task;
        const int64_t inner = (is_channels_last ? runs : points).take_coordinate(image);
        const int64_t outer = (is_channels_last ? points : runs).take_coordinate(image);
        const int64_t point = (image * points.size() + (is_channels_last ? outer : inner)) * images.rank;
        const auto coordinate = [&](int axis) {
            const float shifted = load_float(images.type, at.inputs[1], point + axis) + 1;
            const auto size = static_cast<float>(images.axes[axis].size);
            return images.method.align_corners ? rounded_product(shifted / 2, size - 1)
                                               : (rounded_product(shifted, size) - 1) / 2;
        };
        const int64_t channel = (is_channels_last ? inner : outer) * kLanes;
        images.sample<kLanes>(at, image, channel, 1, coordinate).store(images.type, at.output, task * kLanes);
    }
};

template <int kLanes>
struct SampleDeformed {
    struct Axis {
        Extent windows;
        Extent taps;
        int64_t origin;  ///< Of the first tap of the first window.
        int64_t stride;
        int64_t dilation;
    };

    int64_t tasks;
    SampledImages images;
    Extent runs;  ///< Of one group.
    Extent groups;
    Extent taps;
    Extent windows;
    std::array<Axis, kMaxSampledAxes> axes;  ///< The last one first.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t image = task;
        const int64_t run = runs.take_coordinate(image);
        const int64_t group = groups.take_coordinate(image);
        int64_t tap = taps.take_coordinate(image);
        const int64_t window = windows.take_coordinate(image);
        const int64_t plane = (image * groups.size() + group) * taps.size() + tap;
        int64_t place = window;
        // It is called for the axes in their order.
        const auto coordinate = [&](int index) {
            const Axis& axis = axes[index];
            const int64_t regular = axis.origin + axis.windows.take_coordinate(place) * axis.stride +
                                    axis.taps.take_coordinate(tap) * axis.dilation;
            const int64_t offsets = (plane + 1) * images.rank - 1 - index;
            return static_cast<float>(regular) +
                   load_float(images.type, at.inputs[1], offsets * windows.size() + window);
        };
        const float weight =
            at.inputs[2] != nullptr ? load_float(images.type, at.inputs[2], plane * windows.size() + window) : 1;
        const int64_t channel = (group * runs.size() + run) * kLanes;
        images.sample<kLanes>(at, image, channel, weight, coordinate).store(images.type, at.output, task * kLanes);
    }
};

/// A task is one coordinate of a point.
struct AffineGrid {
    int64_t tasks;
    ElementType type;
    bool align_corners;
    Extent rank;
    std::array<Extent, kMaxSampledAxes> sizes;  ///< The last axis first, and ones beyond the rank.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        const int64_t row = rank.take_coordinate(rest);
        float coordinates[kMaxSampledAxes];
#pragma unroll
        for (size_t axis = 0; axis < kMaxSampledAxes; ++axis) {
            coordinates[axis] =
                grid_coordinate<float>(sizes[axis].take_coordinate(rest), sizes[axis].size(), align_corners);
        }
        const int64_t first = (rest * rank.size() + row) * (rank.size() + 1);
        RunSum<1> sum = RunSum<1>::load(type, at.inputs[0], first + rank.size());
#pragma unroll
        for (int axis = 0; axis < static_cast<int>(kMaxSampledAxes); ++axis) {
            if (axis < rank.size()) {
                sum.add(coordinates[axis], RunSum<1>::load(type, at.inputs[0], first + axis));
            }
        }
        sum.store(type, at.output, task);
    }
};

template <int kLanes>
struct AlignRegions {
    int64_t tasks;
    ElementType type;
    ElementType index_type;
    bool maximum;
    int64_t images;
    int64_t image_stride;
    int64_t channel_stride;
    RegionAxis vertical;
    RegionAxis horizontal;
    Extent runs;
    Extent bins_across;
    Extent bins_down;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t region = task;
        const int64_t channel = runs.take_coordinate(region) * kLanes;
        const int64_t column = bins_across.take_coordinate(region);
        const int64_t row = bins_down.take_coordinate(region);
        const int64_t image = load_index(index_type, at.inputs[2], region);
        if (image < 0 || image >= images) {
            report(at, Fault::kImageIndex, image);
            return;
        }
        const BinSamples<float> rows = samples_along(vertical, at, 4 * region + 1, row);
        const BinSamples<float> columns = samples_along(horizontal, at, 4 * region, column);
        pool(at, image * image_stride + channel * channel_stride, rows, columns).store(type, at.output, task * kLanes);
    }

    /// The corners are scaled here. Fused with the shift they would round otherwise than on the CPU, and a bin whose
    /// length is close to a whole number could get another count of samples.
    [[nodiscard]] SARDONYX_DEVICE BinSamples<float> samples_along(RegionAxis axis, const Addresses& at, int64_t corner,
                                                                  int64_t bin) const {
        const float start = rounded_product(load_float(type, at.inputs[1], corner), axis.scale);
        const float end = rounded_product(load_float(type, at.inputs[1], corner + 2), axis.scale);
        axis.scale = 1;
        return {axis, start, end, bin};
    }

    /// The maximum is that of the weighted pixels, not of their sums, as in the standard's test cases.
    [[nodiscard]] SARDONYX_DEVICE RunSum<kLanes> pool(const Addresses& at, int64_t first, const BinSamples<float>& rows,
                                                      const BinSamples<float>& columns) const {
        const float total = rows.count() * columns.count();
        RunSum<kLanes> result;
#pragma unroll
        for (float& lane : result.lanes) {
            lane = maximum ? -kInfinity : 0;
        }
        const auto take = [&](WeightedOffset<float> y, WeightedOffset<float> x) {
            const auto pixel = RunSum<kLanes>::load(type, at.inputs[0], first + y.offset + x.offset);
            if (maximum) {
                raise(result, y.weight * x.weight, pixel);
            } else {
                result.add(y.weight * x.weight * (1 / total), pixel);
            }
        };
        int64_t on_image = 0;
        for (int64_t row = 0; row < rows.visited(); ++row) {
            const auto y = rows.neighbours(row);
            for (int64_t column = 0; y.are_on_image && column < columns.visited(); ++column) {
                if (const auto x = columns.neighbours(column); x.are_on_image) {
                    ++on_image;
                    take(y.below, x.below);
                    take(y.below, x.above);
                    take(y.above, x.below);
                    take(y.above, x.above);
                }
            }
        }
        // Samples off the image are zeros.
        if (maximum && (on_image == 0 || static_cast<float>(on_image) < total)) {
            raise(result, 1, {});
        }
        return result;
    }

    static SARDONYX_DEVICE void raise(RunSum<kLanes>& largest, float weight, const RunSum<kLanes>& run) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            const float value = weight * run.lanes[lane];
            largest.lanes[lane] = value > largest.lanes[lane] || std::isnan(value) ? value : largest.lanes[lane];
        }
    }
};

}  // namespace sardonyx::cuda
