#pragma once

#include <cstring>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/functions.h"
#include "kernels/cpu/movement/copy_slice.h"

// Kernels that follow indices, on dense row-major tensors. An index may count from the end, and one that is out of
// range throws.

namespace sardonyx::cpu {

/// A tensor and where its elements are.
struct Source {
    const Geometry& geometry;
    const void* data;
};

inline constexpr int64_t kCostOfAnIndex = 5;

/// An element of an int32 or int64 tensor.
inline int64_t read_index(const Source& indices, int64_t position) {
    return indices.geometry.type == ElementType::kInt64 ? static_cast<const int64_t*>(indices.data)[position]
                                                        : static_cast<const std::int32_t*>(indices.data)[position];
}

/// Reads indices into one axis of `data`, checked and counted from the front.
class AxisIndices {
public:
    AxisIndices(const Source& indices, const Geometry& data, size_t axis)
        : indices_(indices.data),
          is_wide_(indices.geometry.type == ElementType::kInt64),
          size_(data.shape[axis]),
          axis_(axis) {}

    int64_t operator()(int64_t position) const {
        const int64_t index = is_wide_ ? static_cast<const int64_t*>(indices_)[position]
                                       : static_cast<const std::int32_t*>(indices_)[position];
        const int64_t from_front = index < 0 ? index + size_ : index;
        if (static_cast<std::uint64_t>(from_front) >= static_cast<std::uint64_t>(size_)) [[unlikely]] {
            refuse(index, axis_, size_);
        }
        return from_front;
    }

private:
    [[noreturn]] static void refuse(int64_t index, size_t axis, int64_t size);

    const void* indices_;
    bool is_wide_;
    int64_t size_;
    size_t axis_;
};

/// The number of the slice that a tuple of indices picks, within the batch entry `batch`.
inline int64_t locate_tuple(const Geometry& data, const Source& indices, int64_t tuple, size_t batch_axes,
                            int64_t batch) {
    const int64_t tuple_length = indices.geometry.shape.back();
    int64_t slice = batch;
    for (int64_t part = 0; part < tuple_length; ++part) {
        const size_t axis = batch_axes + static_cast<size_t>(part);
        slice = slice * data.shape[axis] + AxisIndices(indices, data, axis)(tuple * tuple_length + part);
    }
    return slice;
}

void gather(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool);
void gather_elements(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool);
void gather_nd(const Source& data, const Source& indices, size_t batch_axes, void* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
