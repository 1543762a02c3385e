#pragma once

#include "core/function_ref.h"
#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/window_axis.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// Visits the windows over a channels-last image or sequence in blocks of neighbouring outputs, so that a kernel can
/// load each input pixel once for all the windows of a block.
class SlidingWalk {
public:
    static bool suits(const Window& window);

    /// If the rows do not go evenly round `threads`, each is cut into groups of channels. The kernel must take those.
    SlidingWalk(const Geometry& input, const Window& window, int threads = 1);

    /// `padding` is one pixel, which stands for those beyond the ends of a row. `visit` also gets the offset of the
    /// block's first output. A row's last block may overlap the one before it.
    void run(const void* input, const void* padding, ThreadPool& pool,
             FunctionRef<void(const SlidingBlock&, int64_t output_offset)> visit) const;

    /// Rows of one image that take turns in a few places: each lies at its index modulo their count.
    struct Lines {
        const void* first;
        int64_t count;
    };

    /// The same for one row of the output, which counts through all images.
    void walk_row(Lines lines, const void* padding, int64_t row, FunctionRef<void(const SlidingBlock&, int64_t)> visit,
                  int64_t group = 0) const;

private:
    WindowAxis down_;
    WindowAxis across_;
    int64_t images_;
    int64_t channels_;
    int64_t pixel_size_;  // In bytes.
    int64_t groups_ = 1;
};

}  // namespace sardonyx::cpu
