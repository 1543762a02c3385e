#pragma once

#include <span>

#include "core/threading/thread_pool.h"
#include "kernels/cpu/attention/kv_cache.h"
#include "kernels/cpu/attention/shared_head.h"

namespace sardonyx::cpu {

/// Shares out an attention among threads: its rows for `FlashAttention`, or its keys for `FlashDecoding`. Its scratch
/// memory grows only with the first 16,000 keys or so.
class Attention {
public:
    Attention(const AttentionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    /// `joins` is empty, or makes the keys and the values out of a past and fresh tokens. A decoder's step does that a
    /// block at a time, as it reads them, so that the cache comes from memory only once.
    void run(const AttentionOperands& operands, std::span<const CacheUpdate> joins, std::byte* scratch,
             ThreadPool& pool) const;

private:
    [[nodiscard]] int64_t head_count() const { return shape_.entries * shape_.shared_heads; }
    [[nodiscard]] bool reads_just(const CacheShape& cache) const;

    void attend_in_tiles(const AttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const;
    void decode(const AttentionOperands& operands, std::span<const CacheUpdate> joins, std::byte* scratch,
                ThreadPool& pool) const;

    AttentionShape shape_;
    int64_t threads_;
    bool is_decoding_;
    int64_t parts_ = 1;  // Of each head's rows, or the most of its keys.
    int64_t panels_per_part_ = 0;
    int64_t thread_bytes_ = 0;
    int64_t partial_bytes_ = 0;  // Of one part of the keys.
};

}  // namespace sardonyx::cpu
