#pragma once

#include "core/function_ref.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/window_axis.h"

namespace sardonyx::cpu {

/// Visits the places where windows add to the image that they lie over. Each thread takes stretches of the image, not
/// windows, so that no two write one pixel and every sum has a fixed order.
///
/// Pixels and windows are counted in row-major order through all of the images.
class TransposedWalk {
public:
    /// One tap of `count` neighbouring windows, which falls on pixels that are `pixel_step()` apart.
    struct Overlap {
        int64_t window;
        int64_t pixel;
        int64_t count;
        int64_t tap;
    };

    TransposedWalk(int64_t images, const Window& window, int64_t channels);

    [[nodiscard]] int64_t pixel_step() const { return window_.back().stride; }
    [[nodiscard]] int64_t taps() const { return taps_; }
    [[nodiscard]] int64_t windows_per_image() const { return windows_per_image_; }

    /// `start` gets the first pixel and the length of each stretch, and then `add` its overlaps.
    void run(ThreadPool& pool, FunctionRef<void(int64_t, int64_t)> start, FunctionRef<void(const Overlap&)> add) const;

private:
    struct Stretch {
        std::array<int64_t, kMaxRank> position;  ///< Of its first pixel.
        int64_t first_pixel;
        int64_t length;
    };

    void walk_axis(const Stretch& stretch, size_t index, int64_t window, int64_t tap,
                   FunctionRef<void(const Overlap&)> add) const;

    Window window_;
    int64_t rows_;
    int64_t taps_ = 1;
    int64_t windows_per_image_ = 1;
    int64_t stretch_length_;
    int64_t stretch_cost_;
};

/// Col2Im for float32, float64, uint64 or strings: adds row-major columns of [planes, taps, windows] up into images.
template <typename T>
void fold_columns(const TransposedWalk& walk, const T* columns, T* images, ThreadPool& pool);

}  // namespace sardonyx::cpu
