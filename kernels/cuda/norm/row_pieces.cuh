#pragma once

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/norm/statistics.cuh"

// What softmax and normalisation do with the pieces of a row, which a team holds in its registers.

namespace sardonyx::cuda {

inline constexpr int kPiecesPerThread = 4;

/// In the order of a `Normalization`. A softmax has only the first.
enum RowInput : std::uint8_t { kRowData, kRowGain, kRowShift, kRowResidual };

template <typename Statistic>
inline constexpr size_t kRowInputs = Statistic::kIsNormalization ? kRowResidual + 1 : 1;

/// It is rounded to `T`, as by an Add of its own.
template <typename T>
SARDONYX_DEVICE Piece<T> sum_of(const Piece<T>& left, const Piece<T>& right) {
    float sums[kPackLanes<T>];
    float terms[kPackLanes<T>];
    left.unpack(sums);
    right.unpack(terms);
#pragma unroll
    for (int lane = 0; lane < kPackLanes<T>; ++lane) {
        sums[lane] += terms[lane];
    }
    return Piece<T>::of_floats(sums);
}

/// Calls `visit` with a summary of each lane. Those from `length` on count for nothing.
template <typename Statistic, typename T, typename Visitor>
SARDONYX_DEVICE void visit_elements(const Piece<T>& piece, int length, const Visitor& visit) {
    float values[kPackLanes<T>];
    piece.unpack(values);
#pragma unroll
    for (int lane = 0; lane < kPackLanes<T>; ++lane) {
        visit(Statistic::of_element(values[lane], lane < length));
    }
}

/// A softmax ignores the gains and the shifts.
template <typename Statistic, typename T>
SARDONYX_DEVICE Piece<T> result_of(const Statistic& statistic, const typename Statistic::Map& map, const Piece<T>& x,
                                   const Piece<T>& gains, const Piece<T>& shifts) {
    float values[kPackLanes<T>];
    x.unpack(values);
#pragma unroll
    for (float& value : values) {
        value = statistic.apply(map, value);
    }
    if constexpr (Statistic::kIsNormalization) {
        float factors[kPackLanes<T>];
        float terms[kPackLanes<T>];
        gains.unpack(factors);
        shifts.unpack(terms);
#pragma unroll
        for (int lane = 0; lane < kPackLanes<T>; ++lane) {
            values[lane] = values[lane] * factors[lane] + terms[lane];
        }
    }
    return Piece<T>::of_floats(values);
}

}  // namespace sardonyx::cuda
