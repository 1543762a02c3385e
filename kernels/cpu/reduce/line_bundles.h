#pragma once

#include <array>

#include "core/memory/aligned_memory.h"
#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// Kernels that work along an axis cannot fill a vector from one short or strided line. So they take many lines at
// once, with one in each lane.

namespace sardonyx::cpu {

/// The elements along an axis, for one position on all the other axes.
struct Line {
    int64_t number;  ///< Among the lines, in row-major order.
    int64_t start;
    int64_t stride;
    int64_t length;

    [[nodiscard]] int64_t offset(int64_t index) const { return start + index * stride; }
};

void for_each_line(const Geometry& tensor, size_t axis, int64_t element_cost, ThreadPool& pool,
                   FunctionRef<void(const Line&)> visit);

inline constexpr int64_t kMostLinesAtOnce = 1024;

/// Room for a bundle's elements, with a row for each position along its lines.
struct alignas(kAlignment) LineTile {
    static constexpr int64_t kElements = 4096;

    std::array<std::byte, kElements * sizeof(double)> bytes;

    void* data() { return bytes.data(); }
};

/// Evenly spaced lines.
struct Bundle {
    Line first;
    int64_t count;
    int64_t spacing;
    int64_t number_step;

    /// Copies the elements into a tile, converted from `type` to `wanted`, and back.
    void gather(const void* tensor, ElementType type, ElementType wanted, LineTile& tile) const;
    void scatter(const void* tile, ElementType type, void* tensor) const;
};

class LineBundles {
public:
    static constexpr int64_t kLongestInTile = 128;

    /// With `needs_tiles`, each bundle fits a tile even if its lines lie side by side. They must then be short enough.
    LineBundles(const Geometry& tensor, size_t axis, bool needs_tiles = false);

    /// Whether the lines are many, and neither long and contiguous nor too long for a tile.
    [[nodiscard]] bool are_worthwhile() const { return are_worthwhile_; }

    /// Whether the elements of neighbouring lines lie side by side. Otherwise a bundle fits a tile.
    [[nodiscard]] bool are_adjacent() const { return are_adjacent_; }

    void for_each(int64_t element_cost, ThreadPool& pool, FunctionRef<void(const Bundle&)> visit) const;

private:
    Geometry starts_;
    size_t lane_axis_;
    int64_t stride_;
    int64_t length_;
    bool are_adjacent_;
    bool are_worthwhile_;
};

}  // namespace sardonyx::cpu
