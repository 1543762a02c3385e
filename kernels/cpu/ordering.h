#pragma once

#include <vector>

#include "core/geometry.h"
#include "core/thread_pool.h"

// Kernels that put the elements of a row-major tensor in order. NaN equals NaN and is above every number.

namespace sardonyx::cpu {

/// Picks the `count` largest or smallest elements along an axis, best first. Of equal ones the earlier is better.
class TopK {
public:
    TopK(const Geometry& input, size_t axis, int64_t count, bool largest, int threads);

    [[nodiscard]] size_t scratch_size() const { return scratch_per_thread_ * threads_; }

    void run(const void* input, void* values, int64_t* positions, std::byte* scratch, ThreadPool& pool) const;

private:
    ElementType type_;
    int64_t length_;
    int64_t stride_;
    int64_t lines_;
    int64_t count_;
    bool largest_;
    size_t scratch_per_thread_;
    size_t threads_;
};

struct DistinctSlices {
    std::vector<int64_t> first_positions;
    std::vector<int64_t> occurrences;
    std::vector<int64_t> inverse;  ///< For each slice of the input, which of the distinct ones it is.
};

/// The distinct slices across an axis, in ascending order or else in order of appearance.
DistinctSlices find_distinct_slices(const Geometry& tensor, size_t axis, bool ascending, const void* elements);

}  // namespace sardonyx::cpu
