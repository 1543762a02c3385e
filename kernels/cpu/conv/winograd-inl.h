// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), with vectors along the channels.

#if defined(SARDONYX_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_WINOGRAD_INL_H
#undef SARDONYX_WINOGRAD_INL_H
#else
#define SARDONYX_WINOGRAD_INL_H
#endif

#include <algorithm>
#include <array>

#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/simd/lane_folds-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <size_t kSize>
using Bundle = std::array<Vector, kSize>;

HWY_INLINE Bundle<4> spread(const Bundle<4>& pixels) {
    return {pixels[0] - pixels[2], pixels[1] + pixels[2], pixels[2] - pixels[1], pixels[1] - pixels[3]};
}

HWY_INLINE Bundle<2> gather(const Bundle<4>& points) {
    return {points[0] + (points[1] + points[2]), (points[1] - points[2]) - points[3]};
}

HWY_INLINE Bundle<6> spread(const Bundle<6>& pixels) {
    const Vector inner_square = splat(kInnerPoint * kInnerPoint);
    const Vector outer_square = splat(kOuterPoint * kOuterPoint);
    const Vector inner_even = hn::NegMulAdd(outer_square, pixels[2], pixels[4]);
    const Vector inner_odd = hn::NegMulAdd(outer_square, pixels[1], pixels[3]);
    const Vector outer_even = hn::NegMulAdd(inner_square, pixels[2], pixels[4]);
    const Vector outer_odd = hn::NegMulAdd(inner_square, pixels[1], pixels[3]);
    return {hn::NegMulAdd(inner_square, hn::NegMulAdd(outer_square, pixels[0], pixels[2]), inner_even),
            hn::MulAdd(splat(kInnerPoint), inner_odd, inner_even),
            hn::NegMulAdd(splat(kInnerPoint), inner_odd, inner_even),
            hn::MulAdd(splat(kOuterPoint), outer_odd, outer_even),
            hn::NegMulAdd(splat(kOuterPoint), outer_odd, outer_even),
            hn::NegMulAdd(inner_square, inner_odd, hn::NegMulAdd(outer_square, pixels[3], pixels[5]))};
}

HWY_INLINE Bundle<4> gather(const Bundle<6>& points) {
    const Vector inner_sum = points[1] + points[2];
    const Vector outer_sum = points[3] + points[4];
    const Vector inner_difference = (points[1] - points[2]) * splat(kInnerPoint);
    const Vector outer_difference = (points[3] - points[4]) * splat(kOuterPoint);
    const Vector inner_square = splat(kInnerPoint * kInnerPoint);
    const Vector outer_square = splat(kOuterPoint * kOuterPoint);
    return {points[0] + inner_sum + outer_sum, inner_difference + outer_difference,
            hn::MulAdd(inner_square, inner_sum, outer_square * outer_sum),
            hn::MulAdd(inner_square, inner_difference, hn::MulAdd(outer_square, outer_difference, points[5]))};
}

template <size_t kSize, typename Element>
HWY_INLINE Bundle<kSize> bundle_of(const Element& element) {
    Bundle<kSize> bundle;
    HWY_UNROLL(6)
    for (size_t index = 0; index < kSize; ++index) {
        bundle[index] = element(static_cast<int64_t>(index));
    }
    return bundle;
}

template <int64_t kSide>
void transform_patch_of(const WinogradPatch& patch) {
    constexpr int64_t kSpan = kSide + 2;
    float* const destination = patch.points;
    const int64_t stride = patch.point_stride;
    for_each_vector(patch.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
        std::array<Bundle<kSpan>, kSpan> rows;
        HWY_UNROLL(6)
        for (int64_t row = 0; row < kSpan; ++row) {
            rows[row] = spread(bundle_of<kSpan>([&](int64_t column) HWY_ATTR {
                return load_first(patch.pixels[kSpan * row + column] + channel, lanes);
            }));
        }
        HWY_UNROLL(6)
        for (int64_t column = 0; column < kSpan; ++column) {
            const Bundle<kSpan> points =
                spread(bundle_of<kSpan>([&](int64_t row) HWY_ATTR { return rows[row][column]; }));
            HWY_UNROLL(6)
            for (int64_t row = 0; row < kSpan; ++row) {
                store_first(points[row], destination + (kSpan * row + column) * stride + channel, lanes);
            }
        }
    });
}

template <int64_t kSide>
void add_window_energies_of(const WinogradPatch& patch, const float* gains, float* energies) {
    constexpr int64_t kSpan = kSide + 2;
    std::array<Bundle<kSide>, kSpan> triples;
    HWY_UNROLL(6)
    for (int64_t row = 0; row < kSpan; ++row) {
        Bundle<kSpan> pixels = bundle_of<kSpan>([](int64_t /*column*/) HWY_ATTR { return splat(0); });
        for_each_vector(patch.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
            const Vector gain = kSide == 4 ? load_first(gains + channel, lanes) : splat(1);
            HWY_UNROLL(6)
            for (int64_t column = 0; column < kSpan; ++column) {
                const Vector values = load_first(patch.pixels[kSpan * row + column] + channel, lanes) * gain;
                pixels[column] = hn::MulAdd(values, values, pixels[column]);
            }
        });
        triples[row] = bundle_of<kSide>(
            [&](int64_t column) HWY_ATTR { return pixels[column] + pixels[column + 1] + pixels[column + 2]; });
    }
    Bundle<kSide * kSide> windows;
    HWY_UNROLL(16)
    for (int64_t output = 0; output < kSide * kSide; ++output) {
        const int64_t row = output / kSide;
        const int64_t column = output % kSide;
        windows[output] = triples[row][column] + triples[row + 1][column] + triples[row + 2][column];
    }
    const auto sums = fold_lanes_of_each(windows, [](Vector left, Vector right) HWY_ATTR { return left + right; });
    for_each_vector(kSide * kSide, [&](int64_t index, auto lanes) HWY_ATTR {
        store_first(load_first(energies + index, lanes) + sums[index / kLanes], energies + index, lanes);
    });
}

/// Finishes some filters of the outputs whose sums `sums_in_row` gives.
template <int64_t kSide, typename Lanes, typename Sums>
HWY_INLINE void store_outputs(const WinogradSquare& square, int64_t filter, Lanes lanes, const Sums& sums_in_row) {
    const Vector bias = square.bias != nullptr ? load_first(square.bias + filter, lanes) : splat(0);
    HWY_UNROLL(4)
    for (int64_t row = 0; row < kSide; ++row) {
        if (row >= square.rows) {
            break;
        }
        Bundle<kSide> pixels = sums_in_row(row);
        const int64_t first = row * square.row_stride + filter;
        HWY_UNROLL(4)
        for (int64_t column = 0; column < kSide; ++column) {
            pixels[column] += bias;
            if (square.residual != nullptr && column < square.columns) {
                pixels[column] += load_first(square.residual + first + column * square.pixel_stride, lanes);
            }
        }
        apply_clamp(square.activation, pixels);
        HWY_UNROLL(4)
        for (int64_t column = 0; column < kSide; ++column) {
            if (column < square.columns) {
                store_first(pixels[column], square.output + first + column * square.pixel_stride, lanes);
            }
        }
    }
}

template <int64_t kSide, typename Lanes>
HWY_INLINE void finish_filters(const WinogradSquare& square, int64_t filter, Lanes lanes) {
    constexpr int64_t kSpan = kSide + 2;
    std::array<Bundle<kSide>, kSpan> columns;
    HWY_UNROLL(6)
    for (int64_t column = 0; column < kSpan; ++column) {
        columns[column] = gather(bundle_of<kSpan>([&](int64_t row) HWY_ATTR {
            return load(square.points + (kSpan * row + column) * square.point_stride + filter);
        }));
    }
    store_outputs<kSide>(square, filter, lanes, [&](int64_t row) HWY_ATTR {
        return gather(bundle_of<kSpan>([&](int64_t column) HWY_ATTR { return columns[column][row]; }));
    });
}

template <int64_t kSide>
HWY_NOINLINE void finish_sums(const WinogradSquare& square) {
    for (int64_t filter = 0; filter < square.filters; filter += kLanes) {
        store_outputs<kSide>(square, filter, square.filters - filter, [&](int64_t row) HWY_ATTR {
            return bundle_of<kSide>([&](int64_t column) HWY_ATTR {
                return load(square.points + (kSide * row + column) * square.point_stride + filter);
            });
        });
    }
}

template <int64_t kSide>
void finish_square_of(const WinogradSquare& given) {
    if (given.holds_sums) {
        finish_sums<kSide>(given);
        return;
    }
    const WinogradSquare square = given;
    for_each_vector(square.filters,
                    [&](int64_t filter, auto lanes) HWY_ATTR { finish_filters<kSide>(square, filter, lanes); });
}

inline void transform_patch(const WinogradPatch& patch, int64_t side) {
    (side == 2 ? transform_patch_of<2> : transform_patch_of<4>)(patch);
}

inline void add_window_energies(const WinogradPatch& patch, int64_t side, const float* gains, float* energies) {
    (side == 2 ? add_window_energies_of<2> : add_window_energies_of<4>)(patch, gains, energies);
}

inline void finish_square(const WinogradSquare& square, int64_t side) {
    (side == 2 ? finish_square_of<2> : finish_square_of<4>)(square);
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
