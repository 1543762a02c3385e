#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// Picks the `count` largest or smallest elements along an axis of a row-major tensor, best first. Of equal ones the
/// earlier is better, and NaN is above every number.
class TopK {
public:
    TopK(const Geometry& input, size_t axis, int64_t count, bool largest, int threads);

    [[nodiscard]] size_t scratch_size() const { return scratch_per_thread_ * threads_; }

    void run(const void* input, void* values, int64_t* positions, std::byte* scratch, ThreadPool& pool) const;

private:
    bool take_extremes(const void* input, void* values, int64_t* positions, ThreadPool& pool) const;

    ElementType type_;
    int64_t length_;
    int64_t stride_;
    int64_t lines_;
    int64_t count_;
    bool largest_;
    size_t scratch_per_thread_;
    size_t threads_;
};

}  // namespace sardonyx::cpu
