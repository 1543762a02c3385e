#pragma once

#include "core/tensor/geometry.h"
#include "kernels/common/functions.h"
#include "kernels/cuda/job.h"

// Moving elements to or from where a tensor of indices says. One that is out of range is a fault.

namespace sardonyx::cuda {

/// How indices pick from a table, as in the operator of the same name. All three have any strides.
struct Indexing {
    enum class Kind : std::uint8_t { kGather, kGatherElements, kGatherNd };

    Kind kind;
    size_t axis;  ///< For `kGatherNd`, the number of batch axes.
    Geometry table;
    Geometry indices;
    Geometry listed;  ///< What a gather writes, or a scatter reads.
};

/// The inputs are the table and the indices.
Job gather(const Indexing& indexing);

/// Writes input 2 to the places that input 1 picks in the output, which is the table and is row-major. Where indices
/// repeat, the last update wins.
Job scatter(const Indexing& indexing);

/// The same for row-major updates that are added to what is there, or multiplied, or give the minimum or the maximum.
/// Those of one element are applied in their order, and each result is rounded to the type.
Job scatter(const Indexing& indexing, BinaryKind reduction);

/// The same for the mean of an element and its updates. No sum overflows, and integers are rounded down.
Job scatter_means(const Indexing& indexing);

/// Writes the row-major input 1 over a stretch of an axis of the row-major output. Input 2 says where that
/// starts for each entry of the batch, or is null for zeros.
Job write_windows(const Geometry& update, const Geometry& output, size_t axis, ElementType start_type,
                  bool wraps_around);

/// Input 0 has the row-major indices, and input 2 the values for off and on. An index that is out of range picks none.
Job one_hot(ElementType index_type, const Geometry& output, size_t axis);

/// Reverses the start of each sequence of a row-major tensor. Input 1 has their lengths.
Job reverse_sequences(const Geometry& tensor, ElementType length_type, bool time_first);

}  // namespace sardonyx::cuda
