#pragma once

#include <cstdint>

// The innermost loops of attention, compiled once for each instruction set.

namespace sardonyx::cpu {

/// Keys or values, each contiguous.
struct TokenRows {
    const void* elements;
    std::int64_t count;
    std::int64_t size;
    std::int64_t stride;
    bool are_halves = false;  ///< float16 in place of float32.
};

/// A few rows of floats that are `stride` apart.
template <typename Float>
struct FewRows {
    Float* elements;
    std::int64_t count;
    std::int64_t stride;
};

/// One more block of keys for an online softmax, which keeps for each query the largest logit so far, the total of the
/// weights, and the weighted sums. The weights are relative to `largest`, so the others shrink whenever that grows.
struct SoftmaxStep {
    float* scores;         ///< They become weights.
    const float* addends;  ///< Null, or added after scaling.
    std::int64_t keys;
    float scale;
    float* largest;
    float* totals;
    float* sums;
    std::int64_t value_size;
};

/// For each lane of a tile, the keys that are left alone, and what is added to the others.
struct LaneRanges {
    const float* begins;
    const float* ends;
    const float* penalties;
    bool hides;  ///< Whether a penalty of minus infinity overrides whatever is there.
};

/// The keys of a tile that are left once those at its end are taken off, and the highest addend among the latter.
struct TrimmedTile {
    std::int64_t keys;
    float highest;
};

struct AttentionKernels {
    bool reads_halves;

    // For a few queries, with the elements of a token across the lanes.

    /// The product of each query with each key.
    void (*score_keys)(FewRows<const float> queries, const TokenRows& keys, FewRows<float> scores);

    /// Adds the values to the sums, by the weights of each row.
    void (*weigh_values)(FewRows<const float> weights, const TokenRows& values, FewRows<float> sums);
    void (*continue_row)(const SoftmaxStep&);

    // For tiles, which have a row for each key and a query in each of `width` lanes, a multiple of the vector.

    void (*continue_tile)(const SoftmaxStep&, std::int64_t width);

    /// With `zero_nan`, a lane whose total is not positive becomes zeros.
    void (*divide_tile)(float* sums, std::int64_t rows, std::int64_t width, const float* totals, bool zero_nan);

    /// Fills each row of a tile with one of the `addends`.
    void (*spread)(const float* addends, std::int64_t keys, std::int64_t width, float* tile);
    void (*penalize_outside)(const LaneRanges&, std::int64_t keys, std::int64_t width, float* tile);

    /// Takes off the last rows whose addends are all at most `threshold`.
    TrimmedTile (*trim)(const float* tile, std::int64_t keys, std::int64_t width, float threshold);

    /// Replaces each score with `tanh(score * factor)`.
    void (*squash)(float* scores, std::int64_t count, float factor);

    /// The largest absolute value of some float32 rows. It is not finite unless all are.
    float (*largest_magnitude)(const TokenRows&);
};

/// Those for the active instruction set.
const AttentionKernels& attention_kernels();

}  // namespace sardonyx::cpu
