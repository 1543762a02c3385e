#pragma once

#include <array>
#include <span>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/rope_shape.h"

namespace sardonyx::cpu {

struct RopeOperands {
    const float* input;
    const float* cosines;
    const float* sines;
    const int64_t* positions;  ///< It may be null.
    float* output;
};

/// Throws if a position is outside the tables.
void rotate_pairs(const RopeShape& shape, const RopeOperands& operands, ThreadPool& pool);

/// `data * cosines + concat(-second half, first half) * sines` along the last axis, where all have contiguous rows.
class Rope {
public:
    /// The three inputs broadcast to the output.
    Rope(std::span<const Geometry> inputs, const Geometry& output);

    void run(std::span<const void* const> inputs, float* output, ThreadPool& pool) const;

private:
    std::array<Geometry, 4> rows_;  // Where those of the inputs and of the output begin.
    int64_t half_;
};

}  // namespace sardonyx::cpu
