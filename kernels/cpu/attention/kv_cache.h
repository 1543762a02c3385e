#pragma once

#include <span>

#include "core/threading/thread_pool.h"
#include "kernels/common/cache_shape.h"
#include "kernels/common/key_window.h"

namespace sardonyx::cpu {

struct CacheUpdate {
    const CacheShape& shape;
    const void* past;
    const void* fresh;
    void* present;

    /// Writes some slots of one head of the present, which has `kept` past tokens, the fresh ones, and then zeros.
    /// Heads are counted through the whole batch.
    void write(int64_t head, int64_t kept, KeyRange slots) const;

    /// The present becomes the whole past and the fresh tokens.
    void concatenate(ThreadPool& pool) const;

    /// `lengths`, one for each entry of the batch or one for all, include the fresh tokens. If the present is the past,
    /// only the fresh tokens are written. Throws if a length does not fit, or is above `longest`.
    void append(std::span<const int64_t> lengths, int64_t longest, ThreadPool& pool) const;
};

struct CacheSlide {
    const SlidingCacheShape& shape;
    const void* past;
    const void* fresh;
    void* present;
    void* staged;

    /// `lengths` are as for `append`. `first_positions` gets that of each entry's first staged token.
    void run(std::span<const int64_t> lengths, int64_t* first_positions, ThreadPool& pool) const;
};

}  // namespace sardonyx::cpu
