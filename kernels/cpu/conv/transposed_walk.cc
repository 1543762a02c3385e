#include "kernels/cpu/conv/transposed_walk.h"

#include "core/checked_arithmetic.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

/// A stretch stays in the first-level cache while its taps are added.
constexpr int64_t kStretchElements = 4096;
constexpr int64_t kMinStretchLength = 16;

}  // namespace

TransposedWalk::TransposedWalk(int64_t images, const Window& window, int64_t channels)
    : window_(window),
      rows_(images),
      stretch_length_(std::min(std::max(kStretchElements / channels, kMinStretchLength), window.back().input_size)),
      stretch_cost_(stretch_length_ * (channels + 4)) {
    for (const WindowAxis& axis : window) {
        rows_ *= &axis != &window.back() ? axis.input_size : 1;
        taps_ = checked_multiply(taps_, axis.taps);
        windows_per_image_ = checked_multiply(windows_per_image_, axis.output_size);
    }
}

void TransposedWalk::run(ThreadPool& pool, FunctionRef<void(int64_t, int64_t)> start,
                         FunctionRef<void(const Overlap&)> add) const {
    const int64_t width = window_.back().input_size;
    const int64_t stretches_per_row = ceil_divide(width, stretch_length_);
    pool.parallel_for(rows_ * stretches_per_row, stretch_cost_, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t row = task / stretches_per_row;
            const int64_t column = task % stretches_per_row * stretch_length_;
            Stretch stretch{.first_pixel = row * width + column, .length = std::min(stretch_length_, width - column)};
            stretch.position[window_.size() - 1] = column;
            int64_t image = row;
            for (size_t index = window_.size() - 1; index-- > 0;) {
                stretch.position[index] = image % window_[index].input_size;
                image /= window_[index].input_size;
            }
            start(stretch.first_pixel, stretch.length);
            if (windows_per_image_ > 0) {
                walk_axis(stretch, 0, image, 0, add);
            }
        }
    });
}

void TransposedWalk::walk_axis(const Stretch& stretch, size_t index, int64_t window, int64_t tap,
                               FunctionRef<void(const Overlap&)> add) const {
    const WindowAxis& axis = window_[index];
    const bool is_last = index + 1 == window_.size();
    const int64_t low = stretch.position[index];
    const int64_t high = low + (is_last ? stretch.length : 1);
    // The taps before this one end short of the stretch even in the last window.
    const int64_t first_tap =
        ceil_divide(std::max<int64_t>(low - axis.position(axis.output_size - 1, 0), 0), axis.dilation);
    CheckpointCounter counter;
    for (int64_t along = first_tap; along < axis.taps && axis.position(0, along) < high; ++along) {
        counter.add(stretch_cost_);
        const int64_t origin = axis.position(0, along);
        const int64_t first = ceil_divide(std::max<int64_t>(low - origin, 0), axis.stride);
        const int64_t last = std::min(ceil_divide(high - origin, axis.stride), axis.output_size);
        if (first >= last) {
            continue;
        }
        if (is_last) {
            add({.window = window * axis.output_size + first,
                 .pixel = stretch.first_pixel + axis.position(first, along) - low,
                 .count = last - first,
                 .tap = tap * axis.taps + along});
        } else {
            walk_axis(stretch, index + 1, window * axis.output_size + first, tap * axis.taps + along, add);
        }
    }
}

template <typename T>
void fold_columns(const TransposedWalk& walk, const T* columns, T* images, ThreadPool& pool) {
    const int64_t windows = walk.windows_per_image();
    const auto clear = [&](int64_t pixel, int64_t length) { std::fill_n(images + pixel, length, T{}); };
    walk.run(pool, clear, [&](const TransposedWalk::Overlap& overlap) {
        const int64_t plane = overlap.window / windows;
        const T* from = columns + (plane * walk.taps() + overlap.tap) * windows + overlap.window % windows;
        for (int64_t index = 0; index < overlap.count; ++index) {
            images[overlap.pixel + index * walk.pixel_step()] += from[index];
        }
    });
}

template void fold_columns(const TransposedWalk&, const float*, float*, ThreadPool&);
template void fold_columns(const TransposedWalk&, const double*, double*, ThreadPool&);
template void fold_columns(const TransposedWalk&, const std::uint64_t*, std::uint64_t*, ThreadPool&);
template void fold_columns(const TransposedWalk&, const std::string*, std::string*, ThreadPool&);

}  // namespace sardonyx::cpu
