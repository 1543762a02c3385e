#pragma once

#include "core/rounding.h"
#include "core/tensor/geometry.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/device/extent.cuh"

namespace sardonyx::cuda {

/// Finds the same element in several tensors of one shape, each with any strides. It cuts them into pieces, which are
/// runs along the last axis and are numbered in row-major order. At most `kAxes` may be left once they are coalesced.
template <size_t kTensors, size_t kAxes = kMaxRank>
class Walk {
public:
    using Offsets = std::array<int64_t, kTensors>;

    struct Piece {
        Offsets offsets;
        int length;
    };

    Walk() = default;

    /// Each piece starts as one element.
    explicit Walk(std::array<Geometry, kTensors> tensors) {
        coalesce(tensors);
        const Shape& shape = tensors[0].shape;
        rank_ = static_cast<int>(shape.size());
        row_length_ = shape.back();
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const size_t source_axis = shape.size() - 1 - axis;
            sizes_[axis] = Extent(shape[source_axis]);
            for (size_t tensor = 0; tensor < kTensors; ++tensor) {
                strides_[axis][tensor] = tensors[tensor].strides[source_axis];
            }
        }
    }

    /// Takes the axes in the order in which the first tensor stores them, so that neighbouring threads write together.
    static Walk in_memory_order(std::array<Geometry, kTensors> tensors) {
        const Layout layout = tensors[0].nearest_layout();
        for (Geometry& tensor : tensors) {
            tensor = tensor.in_order_of(layout);
        }
        return Walk(tensors);
    }

    [[nodiscard]] Walk in_pieces_of(int length) const {
        Walk walk = *this;
        walk.piece_length_ = length;
        walk.sizes_[0] = Extent(ceil_divide(row_length_, length));
        return walk;
    }

    [[nodiscard]] int64_t piece_count() const {
        Shape sizes;
        for (int axis = 0; axis < rank_; ++axis) {
            sizes.push_back(sizes_[axis].size());
        }
        return element_count(sizes);
    }

    /// The distance between the elements of a piece.
    [[nodiscard]] constexpr int64_t step(size_t tensor) const { return strides_[0][tensor]; }

    [[nodiscard]] SARDONYX_DEVICE Piece piece(int64_t index) const {
        return Extent::is_small(index) ? find(static_cast<std::uint32_t>(index)) : find(index);
    }

    [[nodiscard]] SARDONYX_DEVICE Offsets offsets(int64_t index) const { return piece(index).offsets; }

private:
    template <typename Index>
    [[nodiscard]] SARDONYX_DEVICE Piece find(Index index) const {
        const int64_t first = int64_t{rank_ == 1 ? index : sizes_[0].take_coordinate(index)} * piece_length_;
        Piece piece{{}, static_cast<int>(least(piece_length_, row_length_ - first))};
        advance(piece.offsets, 0, first);
#pragma unroll 1
        for (int axis = 1; axis < rank_; ++axis) {
            advance(piece.offsets, axis, axis + 1 == rank_ ? index : sizes_[axis].take_coordinate(index));
        }
        return piece;
    }

    SARDONYX_DEVICE void advance(Offsets& offsets, int axis, int64_t distance) const {
        for (size_t tensor = 0; tensor < kTensors; ++tensor) {
            offsets[tensor] += distance * strides_[axis][tensor];
        }
    }

    int rank_ = 1;
    int piece_length_ = 1;
    int64_t row_length_ = 1;

    // The innermost axis comes first, and its size counts pieces.
    std::array<Extent, kAxes> sizes_{};
    std::array<Offsets, kAxes> strides_{};
};

/// Stands in a walk for an operand that is omitted.
inline Geometry absent(const Shape& shape) {
    return Geometry{}.broadcast_to(shape);
}

}  // namespace sardonyx::cuda
