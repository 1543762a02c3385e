#pragma once

#include <limits>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/attention/flash_attention.h"

// Attention that never reads a hidden key or its value. The fast kernels give such a key a weight of zero, which does
// the same unless they meet NaN or an infinity there. The result is then NaN, so only such results are computed here.

namespace sardonyx::cpu {

/// What a mask holds for a hidden key.
inline constexpr float kHidden = -std::numeric_limits<float>::infinity();

bool has_nan(const float* elements, int64_t count);

/// One query, whose keys may come in several parts.
class VisibleAttention {
public:
    VisibleAttention(float* output, int64_t value_size);

    /// The queries and the mask of `part` start at this query's row.
    void add(const HeadShape& shape, const AttentionOperands& part);

    /// A query that has seen no key gets zeros.
    void finish() const;

private:
    float* output_;
    int64_t value_size_;
    float largest_ = std::numeric_limits<float>::lowest();
    float total_ = 0;
    bool has_seen_a_key_ = false;
};

/// Stacks of matrices with the same leading axes.
struct WeightedValuesShape {
    Geometry product;  ///< Row-major, like the output.
    Geometry weights;
    Geometry values;
    Geometry hidden;  ///< A bool for each weight.
};

/// Broadcasts the operands of the operator SkipHiddenValues.
WeightedValuesShape weighted_values_shape(std::span<const Geometry> inputs);

/// Copies the product of weights and values, and sums each row that holds NaN again without the hidden keys. The inputs
/// are in the order of the shape, and are float32 or float64.
void skip_hidden_values(const WeightedValuesShape& shape, std::span<const void* const> inputs, void* output,
                        ThreadPool& pool);

}  // namespace sardonyx::cpu
