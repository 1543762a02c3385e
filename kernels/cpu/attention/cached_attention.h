#pragma once

#include <array>

#include "kernels/cpu/attention/attention.h"

namespace sardonyx::cpu {

/// All are [batch, heads, tokens, size] with contiguous rows, and the past and the present are row-major. Each pair is
/// the keys and then the values.
struct CachedAttentionShape {
    Geometry queries;
    std::array<Geometry, 2> fresh;
    int64_t past_length;
    std::optional<Geometry> mask;  ///< It broadcasts to the scores, and has contiguous rows as long as they are.
    Geometry output;
    float scale = 1;
    bool zero_nan = false;
    bool skips_hidden = false;
};

struct CachedAttentionOperands {
    const float* queries;
    std::array<const float*, 2> past;
    std::array<const float*, 2> fresh;
    const float* mask;
    float* output;
    std::array<float*, 2> present;
};

/// A decoder's step: attention of a few queries to the past and the fresh tokens, which it also joins into the present.
/// Each query head copies its share of what it has just read, so the cache comes from memory only once.
class CachedAttention {
public:
    static bool suits(const CachedAttentionShape& shape);

    CachedAttention(const CachedAttentionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const CachedAttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    /// Of the batch, the heads and the tokens.
    using Steps = std::array<int64_t, 3>;

    /// The keys or the values that one head attends to.
    struct Tokens {
        StridedRows past;
        StridedRows fresh;
    };

    [[nodiscard]] Tokens tokens_of(const CachedAttentionOperands& operands, size_t part, int64_t head) const;
    void attend(const CachedAttentionOperands& operands, int64_t head, float* workspace) const;
    void attend_to_visible(const float* query, const Tokens& keys, const Tokens& values, const float* mask,
                           float* output) const;
    void copy_share(const Tokens& tokens, int64_t head, float* present) const;

    int64_t batch_;
    int64_t heads_;
    int64_t group_;
    int64_t queries_;
    int64_t past_length_;
    int64_t fresh_length_;
    std::array<int64_t, 2> sizes_;
    Steps query_steps_;
    std::array<Steps, 2> fresh_steps_;
    Steps mask_steps_{};
    Steps output_steps_;
    float scale_;
    bool zero_nan_;
    bool skips_hidden_;
    int64_t workspace_size_;
    int64_t threads_;
};

}  // namespace sardonyx::cpu
