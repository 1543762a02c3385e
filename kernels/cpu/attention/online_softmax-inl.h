// A softmax down the columns of a matrix whose rows arrive a block at a time.

#if defined(SARDONYX_ONLINE_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ONLINE_SOFTMAX_INL_H
#undef SARDONYX_ONLINE_SOFTMAX_INL_H
#else
#define SARDONYX_ONLINE_SOFTMAX_INL_H
#endif

#include <limits>

#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <bool kHasMask>
HWY_INLINE void continue_columns(const SoftmaxBlock block, int64_t column) {
    const Vector scale = splat(block.scale);
    const auto logit_at = [=](int64_t offset) HWY_ATTR {
        const Vector score = load(block.scores + offset);
        return kHasMask ? hn::MulAdd(score, scale, load(block.mask + offset)) : score * scale;
    };
    const int64_t end = block.keys * block.width;
    const Vector earlier = load(block.largest + column);
    Vector largest = earlier;
    HWY_UNROLL(4)
    for (int64_t offset = column; offset < end; offset += block.width) {
        largest = hn::Max(largest, logit_at(offset));
    }
    store(largest, block.largest + column);
    const Vector correction = bounded_exp(earlier - largest);
    for (int64_t offset = column; offset < block.sum_rows * block.width; offset += block.width) {
        store(load(block.sums + offset) * correction, block.sums + offset);
    }

    Vector total = splat(0);
    for (int64_t offset = column; offset < end; offset += block.width) {
        const Vector weight = bounded_exp(logit_at(offset) - largest);
        store(weight, block.scores + offset);
        total += weight;
    }
    store(hn::MulAdd(load(block.totals + column), correction, total), block.totals + column);
}

inline void continue_softmax(const SoftmaxBlock& block) {
    for (int64_t column = 0; column < block.width; column += kLanes) {
        if (block.mask != nullptr) {
            continue_columns<true>(block, column);
        } else {
            continue_columns<false>(block, column);
        }
    }
}

inline void divide_columns(float* sums, int64_t rows, int64_t width, const float* totals, bool zero_nan) {
    for (int64_t column = 0; column < width; column += kLanes) {
        const Vector total = load(totals + column);
        const Vector factor = splat(1) / total;
        const auto is_kept = zero_nan ? total > splat(0) : splat(1) > splat(0);
        for (int64_t offset = column; offset < rows * width; offset += width) {
            store(hn::IfThenElseZero(is_kept, load(sums + offset) * factor), sums + offset);
        }
    }
}

inline Extremes find_extremes(const float* elements, int64_t count) {
    Vector lowest = splat(kInfinity);
    Vector highest = splat(-kInfinity);
    auto has_nan = hn::IsNaN(lowest);
    for_each_vector(count, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector values = keep_first(load_first(elements + index, lanes), lanes, elements[index]);
        lowest = hn::Min(lowest, values);
        highest = hn::Max(highest, values);
        has_nan = hn::Or(has_nan, hn::IsNaN(values));
    });
    if (!hn::AllFalse(Floats(), has_nan)) {
        return {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::quiet_NaN()};
    }
    return {smallest_lane(lowest), largest_lane(highest)};
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
