#pragma once

#include <vector>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/resample/resize_tables.h"

namespace sardonyx::cpu {

/// Resizes a row-major tensor of numbers by a linear or cubic filter in `T`, one axis after another. Integers are
/// rounded, and saturate where a cubic overshoots.
///
/// The output is cut into tiles, and a tile goes through all passes while it is in the cache. So neither the elements
/// in `T` nor the tables, which for a recording are as long as the output, ever exist whole. Tiles change no bit.
template <typename T>
class TiledInterpolation {
public:
    /// Some axis must change.
    TiledInterpolation(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const;

private:
    struct Axis {
        ResizeAxis resize;
        int64_t taps;  ///< 0 if it does not change.
        int64_t tile;  ///< The outputs of one.
        int64_t first_term = 0;

        [[nodiscard]] int64_t inputs_under(int64_t outputs) const;
        [[nodiscard]] int64_t first_input(int64_t first_output, int64_t outputs) const;
    };

    struct Workspace;

    [[nodiscard]] bool converts() const { return input_.type != kElementTypeOf<T>; }
    [[nodiscard]] double tile_bytes() const;
    void cut_tiles(int threads);
    void make_room();
    void run_tile(int64_t tile, const std::byte* input, std::byte* output, Workspace& workspace,
                  ThreadPool& pool) const;

    ResizeMethod method_;
    std::vector<Axis> axes_;  // Neighbours that do not change are one.
    Geometry input_;
    Geometry output_;
    Shape pass_order_;
    Shape tile_order_;  // The axis whose tiles turn fastest comes first.
    int64_t tiles_ = 1;
    std::array<int64_t, 2> buffer_lengths_{};
    int64_t terms_ = 0;
    int64_t workspaces_ = 1;
};

extern template class TiledInterpolation<float>;
extern template class TiledInterpolation<double>;

}  // namespace sardonyx::cpu
