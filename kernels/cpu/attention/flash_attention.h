#pragma once

#include <optional>

#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// One head of an attention. The keys are transposed: each is a column.
struct HeadShape {
    int64_t key_count;
    int64_t key_size;
    int64_t value_size;
    MatrixStrides queries;
    MatrixStrides keys;
    MatrixStrides values;
    std::optional<MatrixStrides> mask;
    MatrixStrides output;
    float scale;
    bool zero_nan;
    bool skips_hidden;
};

struct AttentionOperands {
    const float* queries;
    const float* keys;
    const float* values;
    const float* mask;
    float* output;
};

/// Some queries of one head, on the calling thread. The keys come a block at a time, and each query carries its softmax
/// on from one block to the next, so the scores never leave the cache.
///
/// Everything is transposed, with a query in each lane. The softmax then needs no sums across lanes, and its result is
/// already a packed panel for the product with the values.
class FlashAttention {
public:
    explicit FlashAttention(const HeadShape& shape);

    /// In floats.
    [[nodiscard]] int64_t workspace_size(int64_t queries) const;

    /// `first_query` must be a multiple of the panel width, for results not to depend on how the queries are split.
    /// Returns whether a result may be NaN, if the shape skips hidden keys.
    bool run(const AttentionOperands& head, int64_t first_query, int64_t queries, float* workspace) const;

private:
    /// The queries that share one panel, and what they have gathered so far.
    struct Panel {
        int64_t count;
        int64_t width;
        float* queries;
        float* sums;
        float* largest;
        float* totals;
    };

    /// One block of keys and values, and room for one panel's scores and mask.
    struct KeyBlock {
        float* keys;
        float* values;
        float* scores;
        float* mask;
        int64_t first = 0;
        int64_t count = 0;
        std::optional<float> reach;  ///< What `reach_of` has found.
    };

    [[nodiscard]] int64_t panel_floats() const;
    [[nodiscard]] Panel panel_at(float* memory, int64_t count) const;
    void start(const Panel& panel, const float* queries) const;
    void load(KeyBlock& block, const AttentionOperands& head) const;
    void load_mask(const KeyBlock& block, const Panel& panel, const float* mask) const;
    void attend_where_visible(const Panel& panel, KeyBlock& block) const;
    void attend(const Panel& panel, const KeyBlock& block, int64_t first, int64_t end) const;

    /// The largest size of an element of the keys, or NaN unless they and the values are all finite.
    float reach_of(KeyBlock& block) const;

    const VectorKernels* kernels_;
    HeadShape shape_;
    int64_t block_keys_;
};

}  // namespace sardonyx::cpu
