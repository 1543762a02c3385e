#include "kernels/cpu/reduce/line_bundles.h"

#include <algorithm>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/movement/copy.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kLeastLanes = 8;

/// From this length on, a contiguous line fills vectors by itself.
constexpr int64_t kLongLine = 32;

/// A multiple of every vector, and of the groups that a transposition takes.
constexpr int64_t kLaneGrain = 32;

/// A tile of this size stays in the first-level cache beside its source.
constexpr int64_t kMostLanesInTile = 256;

}  // namespace

void for_each_line(const Geometry& tensor, size_t axis, int64_t element_cost, ThreadPool& pool,
                   FunctionRef<void(const Line&)> visit) {
    const Geometry starts = coalesced(tensor.without_axis(axis));
    pool.parallel_for(starts.element_count(), element_cost * tensor.shape[axis], [&](WorkRange range) {
        Cursor cursor(starts, range.begin);
        for (int64_t number = range.begin; number < range.end; ++number, cursor.advance()) {
            visit({number, cursor.offset(), tensor.strides[axis], tensor.shape[axis]});
        }
    });
}

void Bundle::gather(const void* tensor, ElementType type, ElementType wanted, LineTile& tile) const {
    const auto size = static_cast<int64_t>(element_size(type));
    LineTile stored;
    copy_matrix(size, first.length, count, static_cast<const std::byte*>(tensor) + first.start * size,
                {first.stride, spacing}, type == wanted ? tile.data() : stored.data(), {count, 1});
    if (type != wanted) {
        converter(type, wanted)(stored.data(), 1, tile.data(), first.length * count);
    }
}

void Bundle::scatter(const void* tile, ElementType type, void* tensor) const {
    const auto size = static_cast<int64_t>(element_size(type));
    std::byte* const start = static_cast<std::byte*>(tensor) + first.start * size;
    if (first.stride == 1) {
        copy_matrix(size, count, first.length, tile, {1, count}, start, {spacing, 1});
    } else {
        copy_matrix(size, first.length, count, tile, {count, 1}, start, {first.stride, spacing});
    }
}

LineBundles::LineBundles(const Geometry& tensor, size_t axis, bool needs_tiles)
    : starts_(coalesced(tensor.without_axis(axis))),
      lane_axis_(starts_.rank() - 1),
      stride_(tensor.strides[axis]),
      length_(tensor.shape[axis]) {
    const bool fits_tile = length_ <= kLongestInTile;
    const bool has_neighbours =
        starts_.strides.back() == 1 && starts_.shape.back() >= (fits_tile ? 2 : 1) * kLeastLanes;
    if (!has_neighbours) {
        lane_axis_ = std::ranges::max_element(starts_.shape) - starts_.shape.begin();
    }
    are_adjacent_ = has_neighbours && !needs_tiles;
    are_worthwhile_ = has_neighbours ||
                      (fits_tile && starts_.shape[lane_axis_] >= kLeastLanes && (stride_ != 1 || length_ < kLongLine));
}

void LineBundles::for_each(int64_t element_cost, ThreadPool& pool, FunctionRef<void(const Bundle&)> visit) const {
    const int64_t lines = starts_.shape[lane_axis_];
    const int64_t spacing = starts_.strides[lane_axis_];
    const int64_t share = round_up(ceil_divide(starts_.element_count(), pool.thread_count()), kLeastLanes * 2);
    const int64_t room =
        std::min(LineTile::kElements / std::max<int64_t>(length_, 1) / kLaneGrain * kLaneGrain, kMostLanesInTile);
    // Threads that took turns within a page would keep fetching each other's lines ahead.
    const int64_t lanes = are_adjacent_ ? kMostLinesAtOnce : std::clamp<int64_t>(share, 1, room);

    Geometry bundles = starts_;
    Geometry numbers = Geometry::dense(starts_.type, starts_.shape);
    const int64_t number_step = numbers.strides[lane_axis_];
    for (Geometry* geometry : {&bundles, &numbers}) {
        geometry->shape[lane_axis_] = ceil_divide(lines, lanes);
        geometry->strides[lane_axis_] *= lanes;
    }
    pool.parallel_for(bundles.element_count(), std::min(lanes, lines) * length_ * element_cost, [&](WorkRange range) {
        Cursor start(bundles, range.begin);
        Cursor number(numbers, range.begin);
        for (int64_t index = range.begin; index < range.end; ++index, start.advance(), number.advance()) {
            const int64_t count = std::min(lanes, lines - start.index(lane_axis_) * lanes);
            visit({{number.offset(), start.offset(), stride_, length_}, count, spacing, number_step});
        }
    });
}

}  // namespace sardonyx::cpu
