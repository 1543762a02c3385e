#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "core/tensor/geometry.h"

// Walking through tensors that have any strides.

namespace sardonyx {

/// Drops axes of size one, and merges neighbours that are evenly spaced in all of the tensors, which have one shape.
/// At least one axis is left.
inline void coalesce(std::span<Geometry> tensors) {
    const Shape shape = tensors.front().shape;
    size_t rank = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) {
            continue;
        }
        const bool merges = rank > 0 && std::ranges::all_of(tensors, [&](const Geometry& tensor) {
                                return tensor.strides[rank - 1] == tensor.strides[axis] * shape[axis];
                            });
        rank += merges ? 0 : 1;
        for (Geometry& tensor : tensors) {
            tensor.shape[rank - 1] = shape[axis] * (merges ? tensor.shape[rank - 1] : 1);
            tensor.strides[rank - 1] = tensor.strides[axis];
        }
    }
    for (Geometry& tensor : tensors) {
        tensor = rank > 0 ? tensor.axes(0, rank) : Geometry{tensor.type, {1}, {1}};
    }
}

inline Geometry coalesced(Geometry tensor) {
    coalesce({&tensor, 1});
    return tensor;
}

/// The offsets of a tensor's elements in row-major order. The geometry must outlive it.
class Cursor {
public:
    Cursor(const Geometry& geometry, int64_t first) : geometry_(geometry) {
        for (size_t axis = geometry.rank(); axis-- > 0 && first != 0;) {
            index_[axis] = first % geometry.shape[axis];
            offset_ += index_[axis] * geometry.strides[axis];
            first /= geometry.shape[axis];
        }
    }

    [[nodiscard]] int64_t offset() const { return offset_; }
    [[nodiscard]] int64_t index(size_t axis) const { return index_[axis]; }

    /// Moves on by `count` elements, which must not go beyond the end of the innermost axis.
    void advance(int64_t count = 1) {
        for (size_t axis = geometry_.rank(); axis-- > 0; count = 1) {
            index_[axis] += count;
            offset_ += count * geometry_.strides[axis];
            if (index_[axis] < geometry_.shape[axis]) {
                return;
            }
            offset_ -= index_[axis] * geometry_.strides[axis];
            index_[axis] = 0;
        }
    }

private:
    const Geometry& geometry_;
    std::array<int64_t, kMaxRank> index_{};
    int64_t offset_ = 0;
};

/// Calls `visit(offset, done, count)` for each stretch of the innermost axis among some elements of a tensor.
template <typename Visitor>
void for_each_run(const Geometry& tensor, int64_t first, int64_t total, const Visitor& visit) {
    Cursor cursor(tensor, first);
    for (int64_t done = 0; done < total;) {
        const int64_t count = std::min(total - done, tensor.shape.back() - cursor.index(tensor.rank() - 1));
        visit(cursor.offset(), done, count);
        cursor.advance(count);
        done += count;
    }
}

}  // namespace sardonyx
