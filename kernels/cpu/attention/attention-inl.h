// The two products of one query, which read the keys and values where they lie.

#if defined(SARDONYX_ATTENTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ATTENTION_INL_H
#undef SARDONYX_ATTENTION_INL_H
#else
#define SARDONYX_ATTENTION_INL_H
#endif

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <int64_t kKeys>
HWY_INLINE void score_some_keys(const float* query, const StridedRows& keys, int64_t first, float* scores) {
    std::array<Vector, kKeys> sums;
    HWY_UNROLL(4)
    for (Vector& sum : sums) {
        sum = splat(0);
    }
    const float* const rows = keys.elements + first * keys.stride;
    for_each_vector(keys.length, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector part = load_first(query + index, lanes);
        HWY_UNROLL(4)
        for (int64_t key = 0; key < kKeys; ++key) {
            sums[key] = hn::MulAdd(part, load_first(rows + key * keys.stride + index, lanes), sums[key]);
        }
    });
    HWY_UNROLL(4)
    for (int64_t key = 0; key < kKeys; ++key) {
        scores[first + key] = sum_of_lanes(sums[key]);
    }
}

inline void score_keys(const float* query, StridedRows keys, float* scores) {
    constexpr int64_t kKeys = 4;
    int64_t key = 0;
    for (; key + kKeys <= keys.count; key += kKeys) {
        score_some_keys<kKeys>(query, keys, key, scores);
    }
    for (; key < keys.count; ++key) {
        score_some_keys<1>(query, keys, key, scores);
    }
}

template <int64_t kVectors, typename Lanes>
HWY_INLINE void weigh_columns(const float* weights, const StridedRows& values, int64_t column, Lanes lanes,
                              float* output) {
    // Long sequences are summed in parts, which round less.
    constexpr int64_t kPart = 128;
    for (int64_t first = 0; first == 0 || first < values.count; first += kPart) {
        std::array<Vector, kVectors> sums;
        HWY_UNROLL(8)
        for (Vector& sum : sums) {
            sum = splat(0);
        }
        for (int64_t row = first; row < std::min(first + kPart, values.count); ++row) {
            const float* const source = values.elements + row * values.stride + column;
            HWY_UNROLL(8)
            for (int64_t vector = 0; vector < kVectors; ++vector) {
                sums[vector] =
                    hn::MulAdd(splat(weights[row]), load_first(source + vector * kLanes, lanes), sums[vector]);
            }
        }
        HWY_UNROLL(8)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            float* const total = output + column + vector * kLanes;
            store_first(first > 0 ? sums[vector] + load_first(total, lanes) : sums[vector], total, lanes);
        }
    }
}

inline void weigh_values(const float* weights, StridedRows values, float* output) {
    constexpr int64_t kVectors = std::min<int64_t>(64 / kLanes, 8);
    int64_t column = 0;
    for (; column + kVectors * kLanes <= values.length; column += kVectors * kLanes) {
        weigh_columns<kVectors>(weights, values, column, std::integral_constant<int64_t, kLanes>(), output);
    }
    for_each_vector(values.length - column, [&](int64_t index, auto lanes) HWY_ATTR {
        weigh_columns<1>(weights, values, column + index, lanes, output);
    });
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
