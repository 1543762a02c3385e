#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/pad_mode.h"
#include "kernels/cuda/job.h"

// Moving elements without computing with them. Inputs have any strides, unless it says otherwise.

namespace sardonyx::cuda {

/// The two have one shape and type.
Job strided_copy(const Geometry& source, const Geometry& destination);

/// `before` is added in front of each axis, and the shape of the output, which is dense in some layout, tells the rest.
/// Negative amounts crop. Input 2 is the constant, or null for zero.
Job pad(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode);

/// For row-major matrices. Input 1 is the diagonal, or null for the main one.
Job keep_triangle(const Geometry& matrices, bool upper, ElementType diagonal_type);

/// How indices pick from a table, as in the operator of the same name.
struct Indexing {
    enum class Kind : std::uint8_t { kGather, kGatherElements, kGatherNd };

    Kind kind;
    size_t axis;  ///< For `kGatherNd`, the number of batch axes.
    Geometry table;
    Geometry indices;
    Geometry listed;  ///< What a gather writes, or a scatter reads.
};

/// The inputs are the table and the indices. One that is out of range is a fault.
Job gather(const Indexing& indexing);

/// Writes input 2 to the places that input 1 picks in the output, which is the table and is dense.
Job scatter(const Indexing& indexing);

}  // namespace sardonyx::cuda
