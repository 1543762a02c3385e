#pragma once

#include <cmath>
#include <numbers>

#include "kernels/cuda/attention/tiling.cuh"

namespace sardonyx::cuda {

inline constexpr float kLog2OfE = std::numbers::log2e_v<float>;

/// What to take off logits before the exponential. While all are hidden, their weights must be zero and not NaN.
SARDONYX_DEVICE float shift_for(float reference) {
    return reference == -kInfinity ? 0 : reference;
}

SARDONYX_DEVICE float relative_weight(float logit, float reference) {
    return fast_exp2((logit - shift_for(reference)) * kLog2OfE);
}

/// Of a row over some of its keys. Their weights are relative to a logit that is near the largest.
struct alignas(8) RowWeight {
    float reference;
    float total;
};

/// The softmax of a warp's rows, a tile of keys at a time.
template <typename Tiling>
class OnlineSoftmax {
    using Scores = typename Tiling::Scores;
    using Sums = typename Tiling::Sums;

public:
    SARDONYX_DEVICE OnlineSoftmax() {
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            rows_[row] = {-kInfinity, 0};
        }
    }

    /// Turns the logits `scores * scale` into weights, and brings the earlier sums to the same reference. The scale is
    /// positive.
    SARDONYX_DEVICE void weigh(Scores& scores, float scale, Sums& sums) {
        follow_largest(scores, scale, sums);
        const bool subtracts_first = Tiling::kIsFloat32 || has_large_reference_;
        if (subtracts_first) {
#pragma unroll
            for (int index = 0; index < kRows * Scores::kPerRow; ++index) {
                float& score = scores.at(index % kRows, index / kRows);
                score = rounded_product(score, scale) - shift_for(rows_[index % kRows].reference);
            }
        }
        const float factor = subtracts_first ? kLog2OfE : scale * kLog2OfE;
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            const float offset = subtracts_first ? 0 : shift_for(rows_[row].reference) * kLog2OfE;
            float added = 0;
#pragma unroll
            for (int index = 0; index < Scores::kPerRow; ++index) {
                scores.at(row, index) = fast_exp2(scores.at(row, index) * factor - offset);
                added += scores.at(row, index);
            }
            rows_[row].total += added;
        }
    }

    [[nodiscard]] SARDONYX_DEVICE RowWeight weight_of(int row) const {
        const float half = rows_[row].total + shuffle_xor(rows_[row].total, 1);
        return {rows_[row].reference, half + shuffle_xor(half, 2)};
    }

private:
    static constexpr int kRows = Scores::kRows;

    /// A logit may exceed the reference by this much, so that few tiles rescale the sums. e^4 is far from overflow.
    static constexpr float kSlack = Tiling::kIsFloat32 ? 0 : 4;

    /// Below this, rounding `reference * log2(e)` changes a weight by less than 2^-15, and an exponent is one FMA.
    static constexpr float kLargeReference = 256;

    SARDONYX_DEVICE void follow_largest(Scores& scores, float scale, Sums& sums) {
        float largest[kRows];
        bool has_grown = false;
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            largest[row] = scores.at(row, 0);
#pragma unroll
            for (int index = 1; index < Scores::kPerRow; ++index) {
                largest[row] = std::fmax(largest[row], scores.at(row, index));
            }
            largest[row] = rounded_product(largest[row], scale);
            has_grown |= largest[row] - rows_[row].reference > kSlack;
        }
        if (ballot(has_grown) == 0) {
            return;
        }
        bool is_large = false;
#pragma unroll
        for (int row = 0; row < kRows; ++row) {
            float next = std::fmax(largest[row], rows_[row].reference);
            next = std::fmax(next, shuffle_xor(next, 1));
            next = std::fmax(next, shuffle_xor(next, 2));
            const float correction = relative_weight(rows_[row].reference, next);
            rows_[row] = {next, rows_[row].total * correction};
            is_large |= std::fabs(shift_for(next)) >= kLargeReference;
#pragma unroll
            for (int index = 0; index < Sums::kPerRow; ++index) {
                sums.at(row, index) *= correction;
            }
        }
        if constexpr (!Tiling::kIsFloat32) {
            has_large_reference_ = ballot(is_large) != 0;
        }
    }

    RowWeight rows_[kRows];  // The totals are those of this lane's columns.
    bool has_large_reference_ = false;
};

}  // namespace sardonyx::cuda
