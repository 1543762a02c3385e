#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// All are [batch, heads, tokens, size]. The fresh tokens have contiguous rows, and the others are row-major.
struct CacheShape {
    Geometry fresh;
    int64_t past_capacity;
    int64_t capacity;
    int64_t longest;  ///< The most tokens that an entry may have.
};

/// `lengths`, one for each entry of the batch or one for all, include the fresh tokens. What follows them becomes
/// zeros, unless `present` is `past`: then only the fresh tokens are written. Throws if a length does not fit.
void append_to_cache(const CacheShape& shape, const void* past, const void* fresh, std::span<const int64_t> lengths,
                     void* present, ThreadPool& pool);

}  // namespace sardonyx::cpu
