#pragma once

#include <array>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// The inner product of each pair of contiguous float32 rows. The axes in front of them broadcast to the output.
class InnerProducts {
public:
    InnerProducts(const Geometry& left, const Geometry& right, const Shape& output);

    void run(const float* left, const float* right, float* output, ThreadPool& pool) const;

private:
    std::array<Geometry, 2> row_starts_;
    int64_t length_;
};

}  // namespace sardonyx::cpu
