// Functions of one or two rows.

#if defined(SARDONYX_ELEMENTWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ELEMENTWISE_INL_H
#undef SARDONYX_ELEMENTWISE_INL_H
#else
#define SARDONYX_ELEMENTWISE_INL_H
#endif

#include <algorithm>
#include <array>

#include "kernels/common/functions.h"
#include "kernels/cpu/elementwise/library_math-inl.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Calls `visit` with the vector form of a function, if it has one.
template <typename Visitor>
HWY_INLINE bool visit_unary(const UnaryFunction& function, const Visitor& visit) {
    const float alpha = function.alpha;
    const float beta = function.beta;
    switch (function.kind) {
        case UnaryKind::kSquare:
            return visit([](Vector x) HWY_ATTR { return x * x; });
        case UnaryKind::kSqrt:
            return visit([](Vector x) HWY_ATTR { return hn::Sqrt(x); });
        case UnaryKind::kExp:
            return visit([](Vector x) HWY_ATTR { return exp(x); });
        case UnaryKind::kTanh:
            return visit([](Vector x) HWY_ATTR { return tanh(x); });
        case UnaryKind::kErf:
            return visit([](Vector x) HWY_ATTR { return erf(x); });
        case UnaryKind::kSigmoid:
            return visit([](Vector x) HWY_ATTR { return sigmoid(x); });
        case UnaryKind::kRelu:
            return visit([](Vector x) HWY_ATTR { return at_least(x, splat(0)); });
        case UnaryKind::kClamp:
            return visit([=](Vector x) HWY_ATTR { return clamped(x, alpha, beta); });
        case UnaryKind::kLeakyRelu:
            return visit([=](Vector x) HWY_ATTR { return hn::IfThenElse(x < splat(0), x * splat(alpha), x); });
        case UnaryKind::kHardSigmoid:
            return visit([=](Vector x) HWY_ATTR { return clamped(hn::MulAdd(x, splat(alpha), splat(beta)), 0, 1); });
        case UnaryKind::kHardSwish:
            return visit([](Vector x)
                             HWY_ATTR { return x * clamped(hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)), 0, 1); });
        case UnaryKind::kSwish:
            return visit([=](Vector x) HWY_ATTR { return gated(x, x, alpha); });
        case UnaryKind::kGelu:
            return visit([](Vector x) HWY_ATTR { return gelu(x); });
        case UnaryKind::kGeluTanh:
            return visit([](Vector x) HWY_ATTR { return gelu_tanh(x); });
        default:
            return kHasLibraryMath && visit_library_unary(function, visit);
    }
}

/// Takes two vectors at a time, whose steps can overlap.
template <typename Function>
HWY_NOINLINE void map_rows(const Function apply, const float* input, float* output, int64_t rows, int64_t columns,
                           int64_t stride) {
    const auto apply_to_two = [=](int64_t first, int64_t second, int64_t lanes) HWY_ATTR {
        const Vector results = apply(load_first(input + first, lanes));
        const Vector more_results = apply(load_first(input + second, lanes));
        store_first(results, output + first, lanes);
        store_first(more_results, output + second, lanes);
    };
    const int64_t paired = columns / (2 * kLanes) * (2 * kLanes);
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t index = row * stride; index < row * stride + paired; index += 2 * kLanes) {
            apply_to_two(index, index + kLanes, kLanes);
        }
    }
    // The rest goes down the columns. An odd last row is its own partner.
    for (int64_t column = paired; column < columns; column += kLanes) {
        for (int64_t row = 0; row < rows; row += 2) {
            apply_to_two(row * stride + column, std::min(row + 1, rows - 1) * stride + column, columns - column);
        }
    }
}

/// Both matrices have the same distance between rows, and may be the same.
HWY_NOINLINE inline bool apply_unary_to_rows(const UnaryFunction& function, const float* input, float* output,
                                             int64_t rows, int64_t columns, int64_t stride) {
    return visit_unary(function, [=](const auto& apply) HWY_ATTR {
        map_rows(apply, input, output, rows, columns, stride);
        return true;
    });
}

inline bool apply_unary(const UnaryFunction& function, const float* input, float* output, int64_t count) {
    return apply_unary_to_rows(function, input, output, 1, count, 0);
}

template <size_t kCount>
HWY_INLINE void apply_clamp(const UnaryFunction& activation, std::array<Vector, kCount>& sums) {
    if (activation.kind == UnaryKind::kRelu) {
        HWY_UNROLL(24)
        for (Vector& sum : sums) {
            sum = at_least(sum, splat(0));
        }
    } else if (activation.kind == UnaryKind::kClamp) {
        HWY_UNROLL(24)
        for (Vector& sum : sums) {
            sum = clamped(sum, activation.alpha, activation.beta);
        }
    }
}

/// Some vectors of columns, all the way down. Adding minus zero changes nothing, not even a sign.
template <int64_t kVectors, typename Lanes>
HWY_INLINE void scale_some_columns(const StridedRows& rows, const ColumnScaling& scaling, int64_t first, Lanes lanes,
                                   float* output, int64_t output_stride) {
    std::array<Vector, kVectors> scales;
    std::array<Vector, kVectors> shifts;
    HWY_UNROLL(4)
    for (int64_t vector = 0; vector < kVectors; ++vector) {
        const int64_t column = first + vector * kLanes;
        scales[vector] = scaling.scales != nullptr ? load_first(scaling.scales + column, lanes) : splat(1);
        shifts[vector] = scaling.shifts != nullptr ? load_first(scaling.shifts + column, lanes) : splat(-0.0F);
    }
    for (int64_t row = 0; row < rows.count; ++row) {
        std::array<Vector, kVectors> values;
        HWY_UNROLL(4)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            values[vector] = hn::MulAdd(load_first(rows.elements + row * rows.stride + first + vector * kLanes, lanes),
                                        scales[vector], shifts[vector]);
        }
        apply_clamp(scaling.activation, values);
        HWY_UNROLL(4)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            store_first(values[vector], output + row * output_stride + first + vector * kLanes, lanes);
        }
    }
}

inline void scale_columns(const StridedRows rows, const ColumnScaling& given, float* output, int64_t output_stride) {
    const ColumnScaling scaling = given;
    constexpr std::integral_constant<int64_t, kLanes> kWhole;
    int64_t first = 0;
    for (; first + 4 * kLanes <= rows.length; first += 4 * kLanes) {
        scale_some_columns<4>(rows, scaling, first, kWhole, output, output_stride);
    }
    for (; first + 2 * kLanes <= rows.length; first += 2 * kLanes) {
        scale_some_columns<2>(rows, scaling, first, kWhole, output, output_stride);
    }
    for_each_vector(rows.length - first, [&](int64_t index, auto lanes) HWY_ATTR {
        scale_some_columns<1>(rows, scaling, first + index, lanes, output, output_stride);
    });
}

inline bool apply_binary(BinaryKind kind, const float* left, const float* right, float* output, int64_t count) {
    const auto combine = [=](const auto& apply) HWY_ATTR {
        for_each_vector(count, [=](int64_t index, auto lanes) HWY_ATTR {
            store_first(apply(load_first(left + index, lanes), load_first(right + index, lanes)), output + index,
                        lanes);
        });
        return true;
    };
    switch (kind) {
        case BinaryKind::kAdd:
            return combine([](Vector a, Vector b) HWY_ATTR { return a + b; });
        case BinaryKind::kSubtract:
            return combine([](Vector a, Vector b) HWY_ATTR { return a - b; });
        case BinaryKind::kMultiply:
            return combine([](Vector a, Vector b) HWY_ATTR { return a * b; });
        case BinaryKind::kDivide:
            return combine([](Vector a, Vector b) HWY_ATTR { return a / b; });
        case BinaryKind::kMin:
            return combine([](Vector a, Vector b) HWY_ATTR { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); });
        case BinaryKind::kMax:
            return combine([](Vector a, Vector b) HWY_ATTR { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); });
        case BinaryKind::kPRelu:
            return combine([](Vector a, Vector b) HWY_ATTR { return hn::IfThenElse(a < splat(0), a * b, a); });
        default:
            return false;
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
