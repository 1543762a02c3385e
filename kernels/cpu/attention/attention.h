#pragma once

#include <optional>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/attention/flash_attention.h"

namespace sardonyx::cpu {

/// Packing a head costs about as much as this many queries do without it.
inline constexpr int64_t kMaxUnpackedQueries = 4;

/// Stacks of matrices, which broadcast as they would in the separate operators. The rows of the queries and of the
/// output are contiguous; all other strides are free.
struct AttentionShape {
    Geometry queries;
    Geometry keys;  ///< Transposed: each key is a column.
    Geometry values;
    std::optional<Geometry> mask;
    Geometry output;
    float scale = 1;
    bool zero_nan = false;

    /// Whether a key whose mask is minus infinity takes no part, whatever it and its value hold. A query that sees no
    /// key then gets zeros.
    bool skips_hidden = false;
};

/// Softmax(scale * queries x keys + mask) x values in float32. Threads share out the heads and parts of their queries.
/// For the few queries of a decoder's step, the keys and values are read where they lie instead of in tiles.
class Attention {
public:
    Attention(const AttentionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const AttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    void attend_unpacked(const AttentionOperands& head, float* workspace) const;
    void redo_spoiled(const AttentionOperands& head, int64_t first_query, int64_t end) const;

    AttentionShape shape_;  // With everything broadcast.
    HeadShape head_;
    FlashAttention tiled_;
    int64_t heads_;
    int64_t queries_;
    bool is_tiled_;
    int64_t panels_;  // Queries that are not tiled stay together, as one.
    int64_t parts_per_head_;
    int64_t workspace_size_;
    int64_t threads_;
};

}  // namespace sardonyx::cpu
