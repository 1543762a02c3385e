// Attention of a few queries, which share each key and value as it is read from where it lies.

#if defined(SARDONYX_ATTENTION_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ATTENTION_ROWS_INL_H
#undef SARDONYX_ATTENTION_ROWS_INL_H
#else
#define SARDONYX_ATTENTION_ROWS_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "kernels/cpu/attention/attention_kernels.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Four sums for each of so many rows fit the registers.
constexpr int64_t kMaxSharingRows = kLanes >= 16 ? 4 : 3;

HWY_INLINE Vector load_token(const float* source, int64_t count) {
    return load_first(source, count);
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON
constexpr bool kReadsHalves = true;
using HalfOrFloat = hwy::float16_t;

HWY_INLINE Vector load_token(const hwy::float16_t* source, int64_t count) {
    const hn::Rebind<hwy::float16_t, Floats> halves;
    if (count >= kLanes) {
        return hn::PromoteTo(Floats(), hn::LoadU(halves, source));
    }
    std::array<hwy::float16_t, kLanes> some{};
    std::memcpy(some.data(), source, count * sizeof(hwy::float16_t));
    return hn::PromoteTo(Floats(), hn::LoadU(halves, some.data()));
}
#else
constexpr bool kReadsHalves = false;
using HalfOrFloat = float;
#endif

/// Adds the upper half of a vector to the lower, until four lanes are left.
template <typename Tag>
HWY_INLINE void store_folded(Tag tag, hn::Vec<Tag> values, float* four) {
    if constexpr (hn::MaxLanes(Tag()) <= 4) {
        hn::StoreU(values, tag, four);
    } else {
        const hn::Half<Tag> half;
        store_folded(half, hn::LowerHalf(half, values) + UpperHalf(half, values), four);
    }
}

/// Stores the sum of each vector's lanes. Four vectors share their shuffles, which would otherwise outweigh the
/// products of a short key.
template <size_t kCount>
HWY_INLINE void store_sums_of_lanes(const std::array<Vector, kCount>& sums, float* output) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kCount == 4) {
        const auto add_pairs = [](Vector left, Vector right) HWY_ATTR {
            return hn::InterleaveLower(Floats(), left, right) + hn::InterleaveUpper(Floats(), left, right);
        };
        return store_folded(Floats(), add_pairs(add_pairs(sums[0], sums[2]), add_pairs(sums[1], sums[3])), output);
    } else if constexpr (kCount == 1) {
        // In the same order, so that a row's sum does not depend on how many others there are.
        std::array<float, 4> copies;
        store_sums_of_lanes<4>({sums[0], sums[0], sums[0], sums[0]}, copies.data());
        *output = copies[0];
        return;
    }
#endif
    for (size_t index = 0; index < kCount; ++index) {
        output[index] = sum_of_lanes(sums[index]);
    }
}

template <size_t kRows, size_t kColumns>
HWY_INLINE std::array<std::array<Vector, kColumns>, kRows> zero_sums() {
    std::array<std::array<Vector, kColumns>, kRows> sums;
    HWY_UNROLL(16)
    for (size_t index = 0; index < kRows * kColumns; ++index) {
        sums[index / kColumns][index % kColumns] = splat(0);
    }
    return sums;
}

template <int64_t kRows, int64_t kKeys, typename Element>
HWY_INLINE void score_block(FewRows<const float> queries, const Element* keys, int64_t stride, int64_t size,
                            FewRows<float> scores) {
    auto sums = zero_sums<kRows, kKeys>();
    for_each_vector(size, [&](int64_t index, auto lanes) HWY_ATTR {
        HWY_UNROLL(4)
        for (int64_t key = 0; key < kKeys; ++key) {
            const Vector part = load_token(keys + key * stride + index, lanes);
            HWY_UNROLL(4)
            for (int64_t row = 0; row < kRows; ++row) {
                const Vector query = load_first(queries.elements + row * queries.stride + index, lanes);
                sums[row][key] = hn::MulAdd(query, part, sums[row][key]);
            }
        }
    });
    HWY_UNROLL(4)
    for (int64_t row = 0; row < kRows; ++row) {
        store_sums_of_lanes(sums[row], scores.elements + row * scores.stride);
    }
}

template <int64_t kRows, typename Element>
struct ScoreRows {
    static HWY_NOINLINE void run(FewRows<const float> queries, const TokenRows keys, FewRows<float> scores) {
        constexpr int64_t kKeys = 4;
        const auto* key = static_cast<const Element*>(keys.elements);
        int64_t left = keys.count;
        for (; left >= kKeys; left -= kKeys, key += kKeys * keys.stride, scores.elements += kKeys) {
            score_block<kRows, kKeys>(queries, key, keys.stride, keys.size, scores);
        }
        for (; left > 0; --left, key += keys.stride, ++scores.elements) {
            score_block<kRows, 1>(queries, key, keys.stride, keys.size, scores);
        }
    }
};

template <int64_t kRows, int64_t kVectors, typename Element, typename Lanes>
HWY_INLINE void weigh_block(FewRows<const float> weights, const TokenRows& values, int64_t column, Lanes lanes,
                            FewRows<float> totals) {
    auto sums = zero_sums<kRows, kVectors>();
    const Element* value = static_cast<const Element*>(values.elements) + column;
    for (int64_t token = 0; token < values.count; ++token, value += values.stride) {
        HWY_UNROLL(8)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            const Vector part = load_token(value + vector * kLanes, lanes);
            HWY_UNROLL(4)
            for (int64_t row = 0; row < kRows; ++row) {
                const Vector weight = splat(weights.elements[row * weights.stride + token]);
                sums[row][vector] = hn::MulAdd(weight, part, sums[row][vector]);
            }
        }
    }
    HWY_UNROLL(16)
    for (int64_t index = 0; index < kRows * kVectors; ++index) {
        float* const total = totals.elements + index / kVectors * totals.stride + column + index % kVectors * kLanes;
        store_first(load_first(total, lanes) + sums[index / kVectors][index % kVectors], total, lanes);
    }
}

template <int64_t kRows, typename Element>
struct WeighRows {
    static HWY_NOINLINE void run(FewRows<const float> weights, const TokenRows values, FewRows<float> sums) {
        constexpr std::integral_constant<int64_t, kLanes> kWhole;
        // A lone row needs more sums for its additions not to wait for each other.
        constexpr int64_t kVectors = kRows == 1 && kLanes < 16 ? 8 : 4;
        int64_t column = 0;
        for (; column + kVectors * kLanes <= values.size; column += kVectors * kLanes) {
            weigh_block<kRows, kVectors, Element>(weights, values, column, kWhole, sums);
        }
        for (; column + 2 * kLanes <= values.size; column += 2 * kLanes) {
            weigh_block<kRows, 2, Element>(weights, values, column, kWhole, sums);
        }
        for (; column < values.size; column += kLanes) {
            weigh_block<kRows, 1, Element>(weights, values, column, values.size - column, sums);
        }
    }
};

/// Runs `Product` on as many rows at a time as the registers hold, and then on the rest.
template <template <int64_t, typename> typename Product, int64_t kRows = kMaxSharingRows>
HWY_INLINE void share_tokens(FewRows<const float> input, const TokenRows& tokens, FewRows<float> output) {
    for (; input.count >= kRows; input.count -= kRows) {
        if (tokens.are_halves) {
            Product<kRows, HalfOrFloat>::run(input, tokens, output);
        } else {
            Product<kRows, float>::run(input, tokens, output);
        }
        input.elements += kRows * input.stride;
        output.elements += kRows * output.stride;
    }
    if constexpr (kRows > 1) {
        share_tokens<Product, kRows - 1>(input, tokens, output);
    }
}

inline void score_tokens(FewRows<const float> queries, const TokenRows& keys, FewRows<float> scores) {
    share_tokens<ScoreRows>(queries, keys, scores);
}

inline void weigh_tokens(FewRows<const float> weights, const TokenRows& values, FewRows<float> sums) {
    share_tokens<WeighRows>(weights, values, sums);
}

inline void continue_row(const SoftmaxStep& given) {
    const SoftmaxStep step = given;
    const Vector earlier = splat(*step.largest);
    Vector maxima = earlier;
    for_each_vector(step.keys, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector addends = step.addends != nullptr ? load_first(step.addends + index, lanes) : splat(0);
        const Vector logits = hn::MulAdd(load_first(step.scores + index, lanes), splat(step.scale), addends);
        store_first(logits, step.scores + index, lanes);
        maxima = hn::Max(maxima, keep_first(logits, lanes, -kInfinity));
    });
    *step.largest = largest_lane(maxima);
    const Vector largest = splat(*step.largest);
    Vector total = splat(0);
    for_each_vector(step.keys, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector weights = bounded_exp(load_first(step.scores + index, lanes) - largest);
        store_first(weights, step.scores + index, lanes);
        total += keep_first(weights, lanes, 0);
    });
    const Vector correction = bounded_exp(earlier - largest);
    *step.totals = *step.totals * hn::GetLane(correction) + sum_of_lanes(total);
    for_each_vector(step.value_size, [&](int64_t index, auto lanes) HWY_ATTR {
        store_first(load_first(step.sums + index, lanes) * correction, step.sums + index, lanes);
    });
}

inline void squash(float* scores, int64_t count, float factor) {
    for_each_vector(count, [=](int64_t index, auto lanes) HWY_ATTR {
        store_first(tanh(load_first(scores + index, lanes) * splat(factor)), scores + index, lanes);
    });
}

inline float largest_magnitude(const TokenRows& tokens) {
    // As integers, magnitudes keep their order, and NaN comes last.
    const hn::RebindToSigned<Floats> integers;
    auto largest = hn::Zero(integers);
    for (int64_t token = 0; token < tokens.count; ++token) {
        const float* const row = static_cast<const float*>(tokens.elements) + token * tokens.stride;
        for_each_vector(tokens.size, [&](int64_t index, auto lanes) HWY_ATTR {
            largest = hn::Max(largest, hn::BitCast(integers, hn::Abs(load_first(row + index, lanes))));
        });
    }
    return hn::GetLane(hn::BitCast(Floats(), hn::MaxOfLanes(integers, largest)));
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
