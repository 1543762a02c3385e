#pragma once

#include <vector>

#include "core/geometry.h"
#include "core/thread_pool.h"
#include "kernels/cpu/resize_tables.h"

namespace sardonyx::cpu {

/// Resizes a row-major tensor of numbers by a linear or cubic filter in `T`, one axis after another. Integers are
/// rounded, and saturate where a cubic overshoots.
///
/// The outermost axis that changes is cut into tiles, and a tile goes through all passes while it is in the cache. So
/// neither the elements in `T` nor that axis's table, which for a recording is as long as the output, ever exist whole.
template <typename T>
class TiledInterpolation {
public:
    /// Some axis must change.
    TiledInterpolation(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const;

private:
    /// Along one axis. A slab is all that lies at one position of the tiled axis.
    struct Pass {
        int64_t rows_per_slab;
        int64_t input_size;
        int64_t output_size;
        int64_t block;
        int64_t taps;
        CountedVector<WeightedOffset<T>> terms;  ///< Empty for the tiled axis.
    };

    struct Workspace;

    void choose_tiles(int64_t largest_slab, int threads);
    [[nodiscard]] int64_t inputs_under(int64_t outputs) const;
    [[nodiscard]] int64_t outputs_worth_their_overlap() const;
    void add_passes(Shape shape, const ResizeAxes& axes, const Shape& order, size_t tiled_axis);
    void move_to_tile(int64_t tile, Workspace& workspace) const;
    void run_tile(const std::byte* input, std::byte* output, int64_t planes, Workspace& workspace,
                  ThreadPool& pool) const;

    ElementType type_;
    ResizeMethod method_;
    ResizeAxis axis_;  // The tiled one.
    int64_t taps_ = 0;
    int64_t planes_ = 0;  // The positions on the axes before it.
    int64_t input_slab_ = 0;
    int64_t output_slab_ = 1;
    int64_t tiled_block_ = 0;  // The slab when the pass along that axis comes.
    std::vector<Pass> passes_;

    int64_t tile_outputs_ = 0;
    int64_t planes_per_task_ = 1;  // More only if a tile is a whole plane.
    bool tiled_axis_goes_first_ = false;
    int64_t tasks_ = 0;
    int64_t buffer_length_ = 0;
    int64_t threads_;
};

extern template class TiledInterpolation<float>;
extern template class TiledInterpolation<double>;

}  // namespace sardonyx::cpu
