#include "kernels/cpu/pool/region_pooling.h"

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/region_bins.h"
#include "kernels/cpu/resample/blending.h"

namespace sardonyx::cpu {
namespace {

RegionAxis region_axis(const RegionAlignment& alignment, size_t axis) {
    return {alignment.images.shape[axis], alignment.images.strides[axis],      alignment.output[axis],
            alignment.sampling_ratio,     static_cast<float>(alignment.scale), alignment.half_pixel};
}

template <typename T>
void keep_largest(const T* input, T weight, T* __restrict output, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
        const T value = weight * input[index];
        output[index] = std::isnan(value) ? value : std::max(output[index], value);
    }
}

/// The maximum is that of the weighted pixels, not of their sums, as in the standard's test cases.
template <typename T>
void align_bin(const BinSamples<T>& rows, const BinSamples<T>& columns, bool maximum, const T* image, T* output,
               int64_t channels, CheckpointCounter& counter) {
    const T total = rows.count() * columns.count();
    const T share = maximum ? 1 : 1 / total;
    int64_t on_image = 0;
    std::fill_n(output, channels, maximum ? -std::numeric_limits<T>::infinity() : 0);
    for (int64_t row = 0; row < rows.visited(); ++row) {
        counter.add(columns.visited() * (channels + 20));
        const auto vertical = rows.neighbours(row);
        for (int64_t column = 0; vertical.are_on_image && column < columns.visited(); ++column) {
            const auto horizontal = columns.neighbours(column);
            if (!horizontal.are_on_image) {
                continue;
            }
            ++on_image;
            std::array<WeightedOffset<T>, 4> corners;
            for (size_t corner = 0; corner < corners.size(); ++corner) {
                const WeightedOffset<T>& y = corner / 2 == 0 ? vertical.below : vertical.above;
                const WeightedOffset<T>& x = corner % 2 == 0 ? horizontal.below : horizontal.above;
                corners[corner] = {y.offset + x.offset, y.weight * x.weight * share};
            }
            if (!maximum) {
                add_blend<T>(corners, image, output, channels);
                continue;
            }
            for (const WeightedOffset<T>& corner : corners) {
                keep_largest(image + corner.offset, corner.weight, output, channels);
            }
        }
    }
    // Samples off the image are zeros.
    if (maximum && (on_image == 0 || static_cast<T>(on_image) < total)) {
        std::transform(output, output + channels, output, [](T value) { return std::max<T>(value, 0); });
    }
}

template <typename T>
void align_regions(const RegionAlignment& alignment, const T* input, const T* boxes, const int64_t* image_indices,
                   T* output, ThreadPool& pool) {
    const Shape& shape = alignment.output;
    const int64_t channels = shape[1];
    pool.parallel_for(shape[0] * shape[2], shape[3] * (100 + 4 * channels), [&](WorkRange range) {
        CheckpointCounter counter;
        for (int64_t row = range.begin; row < range.end; ++row) {
            const T* box = boxes + row / shape[2] * 4;
            const int64_t image = image_indices[row / shape[2]];
            require(image >= 0 && image < alignment.images.shape[0], "batch index {} is out of range for {} images",
                    image, alignment.images.shape[0]);
            const BinSamples<T> rows(region_axis(alignment, 2), box[1], box[3], row % shape[2]);
            for (int64_t column = 0; column < shape[3]; ++column) {
                align_bin(rows, BinSamples<T>(region_axis(alignment, 3), box[0], box[2], column), alignment.maximum,
                          input + image * alignment.images.strides[0], output + (row * shape[3] + column) * channels,
                          channels, counter);
            }
        }
    });
}

/// The pixels of one MaxRoiPool bin along one axis: the first, and the one after the last.
template <typename T>
std::pair<int64_t, int64_t> bin_pixels(const RegionMaxPooling& pooling, size_t axis, T box_start, T box_end,
                                       int64_t bin) {
    const T start = std::round(box_start * static_cast<T>(pooling.scale));
    const T end = std::round(box_end * static_cast<T>(pooling.scale));
    const T bin_length = std::max<T>(end - start + 1, 1) / static_cast<T>(pooling.output[axis]);
    const int64_t size = pooling.images.shape[axis];
    const auto on_image = [&](T position) {
        return position >= static_cast<T>(size) ? size : static_cast<int64_t>(std::max<T>(0, position));
    };
    return {on_image(start + std::floor(static_cast<T>(bin) * bin_length)),
            on_image(start + std::ceil(static_cast<T>(bin + 1) * bin_length))};
}

template <typename T>
void max_pool_regions(const RegionMaxPooling& pooling, const T* input, const T* boxes, T* output, ThreadPool& pool) {
    const Shape& shape = pooling.output;
    const Geometry& images = pooling.images;
    const int64_t channels = shape[1];
    pool.parallel_for(shape[0] * shape[2] * shape[3], 100 + 4 * channels, [&](WorkRange range) {
        for (int64_t bin = range.begin; bin < range.end; ++bin) {
            const T* box = boxes + bin / (shape[2] * shape[3]) * 5;
            require(box[0] >= 0 && static_cast<double>(box[0]) < static_cast<double>(images.shape[0]),
                    "batch index {} is out of range for {} images", box[0], images.shape[0]);
            const T* image = input + static_cast<int64_t>(box[0]) * images.strides[0];
            const auto [top, bottom] = bin_pixels(pooling, 2, box[2], box[4], bin / shape[3] % shape[2]);
            const auto [left, right] = bin_pixels(pooling, 3, box[1], box[3], bin % shape[3]);
            T* const largest = output + bin * channels;
            std::fill_n(largest, channels, top < bottom && left < right ? -std::numeric_limits<T>::infinity() : 0);
            for (int64_t y = top; y < bottom; ++y) {
                for (int64_t x = left; x < right; ++x) {
                    keep_largest(image + y * images.strides[2] + x * images.strides[3], T{1}, largest, channels);
                }
                checkpoint((right - left) * (channels + 4));
            }
        }
    });
}

}  // namespace

void RegionAlignment::run(const void* input, const void* boxes, const int64_t* image_indices, void* result,
                          ThreadPool& pool) const {
    const auto align = [&]<typename T>(T* bins) {
        align_regions(*this, static_cast<const T*>(input), static_cast<const T*>(boxes), image_indices, bins, pool);
    };
    images.type == ElementType::kFloat64 ? align(static_cast<double*>(result)) : align(static_cast<float*>(result));
}

void RegionMaxPooling::run(const void* input, const void* boxes, void* result, ThreadPool& pool) const {
    const auto fill = [&]<typename T>(T* bins) {
        max_pool_regions(*this, static_cast<const T*>(input), static_cast<const T*>(boxes), bins, pool);
    };
    images.type == ElementType::kFloat64 ? fill(static_cast<double*>(result)) : fill(static_cast<float*>(result));
}

}  // namespace sardonyx::cpu
