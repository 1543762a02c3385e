#pragma once

#include "core/geometry.h"
#include "core/thread_pool.h"
#include "kernels/cpu/row_functions.h"

// Kernels that follow indices, on dense row-major tensors. An index may count from the end, and one that is out of
// range throws.

namespace sardonyx::cpu {

/// A tensor and where its elements are.
struct Source {
    const Geometry& geometry;
    const void* data;
};

void gather(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool);
void gather_elements(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool);
void gather_nd(const Source& data, const Source& indices, size_t batch_axes, void* output, ThreadPool& pool);

/// Writes into `output`, which holds the data already. With `combine`, an update is combined with what is there.
void scatter_nd(const Geometry& data, const Source& indices, const void* updates, const RowFunction* combine,
                void* output);

/// Keeps the elements of each matrix on and above, or on and below, the given diagonal, and zeroes the rest.
void keep_triangle(const Source& matrices, int64_t diagonal, bool upper, void* output, ThreadPool& pool);

int64_t count_true(const Source& mask);

/// Writes the coordinates of the `count` true elements, one row for each axis.
void list_true(const Source& mask, int64_t count, int64_t* coordinates);

/// An element of an int32 or int64 tensor.
int64_t read_index(const Source& indices, int64_t position);

}  // namespace sardonyx::cpu
