#pragma once

#include <bitset>

#include "core/tensor/geometry.h"
#include "kernels/common/accumulation.h"
#include "kernels/common/functions.h"
#include "kernels/cuda/job.h"

// Kernels that look along axes. The order of every sum follows from the shapes alone.

namespace sardonyx::cuda {

struct Reducer {
    BinaryKind kind;
    bool averages = false;
};

/// The input has any strides, and the output holds the other axes in row-major order.
Job reduce(const Reducer& reducer, const Geometry& input, std::bitset<kMaxRank> axes);

/// The position of the largest or smallest element along an axis. NaN counts as both.
Job find_extremes(const Geometry& input, size_t axis, bool largest, bool prefer_last);

/// Running sums or products. The output lies like the input, and may be it.
Job accumulate(const Geometry& tensor, size_t axis, Accumulation how);

}  // namespace sardonyx::cuda
