#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/key_window.h"

// The bias that hides keys from a query by where they stand.

namespace sardonyx::cpu {

struct PositionMask {
    int64_t entries;
    int64_t queries;
    int64_t keys;
    KeyWindow window;
    float padding_bias;

    // Each has an element for every entry of the batch, or one for all, or none.
    std::span<const int64_t> first_positions;
    std::span<const int64_t> key_starts;
    std::span<const int64_t> key_ends;
};

void write_position_mask(const PositionMask& mask, float* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
