// The softmax and the masks of a tile, which has a row for each key and a query in each lane.

#if defined(SARDONYX_ATTENTION_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ATTENTION_TILES_INL_H
#undef SARDONYX_ATTENTION_TILES_INL_H
#else
#define SARDONYX_ATTENTION_TILES_INL_H
#endif

#include "kernels/cpu/attention/attention_kernels.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <bool kHasAddends>
HWY_INLINE void continue_lanes(const SoftmaxStep step, int64_t width, int64_t lane) {
    const Vector scale = splat(step.scale);
    const auto logit_at = [=](int64_t offset) HWY_ATTR {
        const Vector score = load(step.scores + offset);
        return kHasAddends ? hn::MulAdd(score, scale, load(step.addends + offset)) : score * scale;
    };
    const int64_t end = step.keys * width;
    const Vector earlier = load(step.largest + lane);
    Vector largest = earlier;
    HWY_UNROLL(4)
    for (int64_t offset = lane; offset < end; offset += width) {
        largest = hn::Max(largest, logit_at(offset));
    }
    store(largest, step.largest + lane);
    const Vector correction = bounded_exp(earlier - largest);
    for (int64_t offset = lane; offset < step.value_size * width; offset += width) {
        store(load(step.sums + offset) * correction, step.sums + offset);
    }

    Vector total = splat(0);
    for (int64_t offset = lane; offset < end; offset += width) {
        const Vector weight = bounded_exp(logit_at(offset) - largest);
        store(weight, step.scores + offset);
        total += weight;
    }
    store(hn::MulAdd(load(step.totals + lane), correction, total), step.totals + lane);
}

inline void continue_tile(const SoftmaxStep& step, int64_t width) {
    for (int64_t lane = 0; lane < width; lane += kLanes) {
        if (step.addends != nullptr) {
            continue_lanes<true>(step, width, lane);
        } else {
            continue_lanes<false>(step, width, lane);
        }
    }
}

inline void divide_tile(float* sums, int64_t rows, int64_t width, const float* totals, bool zero_nan) {
    for (int64_t lane = 0; lane < width; lane += kLanes) {
        const Vector total = load(totals + lane);
        const Vector factor = splat(1) / total;
        const auto is_kept = zero_nan ? total > splat(0) : splat(1) > splat(0);
        for (int64_t offset = lane; offset < rows * width; offset += width) {
            store(hn::IfThenElseZero(is_kept, load(sums + offset) * factor), sums + offset);
        }
    }
}

inline void spread_over_tile(const float* addends, int64_t keys, int64_t width, float* tile) {
    for (int64_t key = 0; key < keys; ++key) {
        const Vector addend = splat(addends[key]);
        for (int64_t lane = 0; lane < width; lane += kLanes) {
            store(addend, tile + key * width + lane);
        }
    }
}

inline void penalize_outside(const LaneRanges& ranges, int64_t keys, int64_t width, float* tile) {
    for (int64_t lane = 0; lane < width; lane += kLanes) {
        const Vector begin = load(ranges.begins + lane);
        const Vector end = load(ranges.ends + lane);
        const Vector penalty = load(ranges.penalties + lane);
        const auto overrides = ranges.hides ? penalty == splat(-kInfinity) : splat(0) > splat(1);
        Vector key = splat(0);
        for (int64_t offset = lane; offset < keys * width; offset += width, key += splat(1)) {
            const Vector addend = load(tile + offset);
            const Vector penalized = hn::IfThenZeroElse(overrides, addend) + penalty;
            store(hn::IfThenElse(hn::And(key >= begin, key < end), addend, penalized), tile + offset);
        }
    }
}

inline TrimmedTile trim_tile(const float* tile, int64_t keys, int64_t width, float threshold) {
    Vector highest = splat(-kInfinity);
    for (; keys > 0; --keys) {
        Vector with_row = highest;
        auto are_low = splat(1) > splat(0);
        for (int64_t offset = (keys - 1) * width; offset < keys * width; offset += kLanes) {
            with_row = hn::Max(with_row, load(tile + offset));
            are_low = hn::And(are_low, load(tile + offset) <= splat(threshold));
        }
        if (!hn::AllTrue(Floats(), are_low)) {
            break;
        }
        highest = with_row;
    }
    return {keys, largest_lane(highest)};
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
