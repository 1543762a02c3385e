#pragma once

#include <algorithm>
#include <span>

#include "core/tensor/geometry.h"

// Walking through tensors that have any strides.

namespace sardonyx::cpu {

/// Drops axes of size one, and merges neighbours that are evenly spaced in all of the tensors, which have one shape.
/// At least one axis is left.
void coalesce(std::span<Geometry> tensors);

Geometry coalesced(Geometry tensor);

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

}  // namespace sardonyx::cpu
