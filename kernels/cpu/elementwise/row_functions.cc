#include "kernels/cpu/elementwise/row_functions.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/elementwise/scalar_arithmetic.h"
#include "kernels/cpu/simd/double_kernels.h"
#include "kernels/cpu/simd/vector_kernels.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

using std::uint64_t;

/// In cycles for an element: a polynomial on vectors, and a scalar call or division.
constexpr int64_t kTranscendentalCost = 3;
constexpr int64_t kScalarCost = 10;

/// Makes a row function of a scalar one that takes `Inputs`. One that calls the C library gains nothing from vectors.
template <bool kVectorizes, typename... Inputs, typename Function>
RowFunction make_rows(Function function, int64_t cost) {
    using Output = std::invoke_result_t<Function, Stored<Inputs>...>;
    const auto apply = [function]<size_t... kIndices>(std::index_sequence<kIndices...>, const void* const* inputs,
                                                      void* output, int64_t count) {
        const auto loop = [=, rows = std::tuple{static_cast<const Stored<Inputs>*>(inputs[kIndices])...}] {
            for (int64_t index = 0; index < count; ++index) {
                static_cast<Stored<Output>*>(output)[index] = function(std::get<kIndices>(rows)[index]...);
            }
        };
        if constexpr (kVectorizes) {
            vectorized(loop);
        } else {
            loop();
        }
    };
    return {{kElementTypeOf<Inputs>...},
            kElementTypeOf<Output>,
            std::bind_front(apply, std::index_sequence_for<Inputs...>()),
            cost};
}

template <typename... Inputs, typename Function>
RowFunction rows_of(Function function) {
    return make_rows<true, Inputs...>(function, 1);
}

template <typename... Inputs, typename Function>
RowFunction slow_rows_of(Function function) {
    return make_rows<false, Inputs...>(function, kScalarCost);
}

template <typename T>
T sigmoid(T x) {
    return 1 / (1 + std::exp(-x));
}

/// x * tanh(log(1 + exp(x))) with a single exponential.
template <typename T>
T mish(T x) {
    constexpr T kSaturation = 20;
    const T power = std::exp(std::min(x, kSaturation));
    const T numerator = power * (power + 2);
    return x * (numerator / (numerator + 2));
}

template <typename T>
T shrink(T x, T threshold, T bias) {
    if (x < -threshold) {
        return x + bias;
    }
    return x > threshold ? x - bias : 0;
}

template <std::floating_point T>
RowFunction real_unary(const UnaryFunction& function) {
    const T alpha = function.alpha;
    const T beta = function.beta;
    const auto rows = [](auto scalar) { return slow_rows_of<T>([=](T x) -> T { return scalar(x); }); };
    const auto quick_rows = [](auto scalar) { return rows_of<T>([=](T x) -> T { return scalar(x); }); };
    switch (function.kind) {
        case UnaryKind::kFloor:
            return quick_rows([](T x) { return std::floor(x); });
        case UnaryKind::kCeil:
            return quick_rows([](T x) { return std::ceil(x); });
        case UnaryKind::kRound:
            return quick_rows([](T x) { return std::rint(x); });
        case UnaryKind::kReciprocal:
            return quick_rows([](T x) { return 1 / x; });
        case UnaryKind::kSqrt:
            return quick_rows([](T x) { return std::sqrt(x); });
        case UnaryKind::kExp:
            return rows([](T x) { return std::exp(x); });
        case UnaryKind::kLog:
            return rows([](T x) { return std::log(x); });
        case UnaryKind::kExpm1:
            return rows([](T x) { return std::expm1(x); });
        case UnaryKind::kLog1p:
            return rows([](T x) { return std::log1p(x); });
        case UnaryKind::kSin:
            return rows([](T x) { return std::sin(x); });
        case UnaryKind::kCos:
            return rows([](T x) { return std::cos(x); });
        case UnaryKind::kTanh:
            return rows([](T x) { return std::tanh(x); });
        case UnaryKind::kTan:
            return rows([](T x) { return std::tan(x); });
        case UnaryKind::kAsin:
            return rows([](T x) { return std::asin(x); });
        case UnaryKind::kAcos:
            return rows([](T x) { return std::acos(x); });
        case UnaryKind::kAtan:
            return rows([](T x) { return std::atan(x); });
        case UnaryKind::kSinh:
            return rows([](T x) { return std::sinh(x); });
        case UnaryKind::kCosh:
            return rows([](T x) { return std::cosh(x); });
        case UnaryKind::kAsinh:
            return rows([](T x) { return std::asinh(x); });
        case UnaryKind::kAcosh:
            return rows([](T x) { return std::acosh(x); });
        case UnaryKind::kAtanh:
            return rows([](T x) { return std::atanh(x); });
        case UnaryKind::kErf:
            return rows([](T x) { return std::erf(x); });
        case UnaryKind::kSigmoid:
            return rows([](T x) { return sigmoid(x); });
        case UnaryKind::kClamp:
            return quick_rows([=](T x) { return smaller(larger(x, alpha), beta); });
        case UnaryKind::kLeakyRelu:
            return quick_rows([=](T x) { return x < 0 ? alpha * x : x; });
        case UnaryKind::kSelu:
            return rows([=](T x) { return beta * (x < 0 ? alpha * std::expm1(x) : x); });
        case UnaryKind::kSoftplus:
            return rows([](T x) { return larger<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); });
        case UnaryKind::kHardSigmoid:
            return quick_rows([=](T x) { return std::clamp<T>(alpha * x + beta, 0, 1); });
        case UnaryKind::kHardSwish:
            return quick_rows([](T x) { return x * std::clamp<T>(x / 6 + T{0.5}, 0, 1); });
        case UnaryKind::kSwish:
            return rows([=](T x) { return x * sigmoid(alpha * x); });
        case UnaryKind::kGelu:
            return rows([](T x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); });
        case UnaryKind::kGeluTanh:
            return rows([](T x) {
                return x * sigmoid(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x));
            });
        case UnaryKind::kCelu:
            return rows([=](T x) { return x < 0 ? alpha * std::expm1(x / alpha) : x; });
        case UnaryKind::kSoftsign:
            return quick_rows([](T x) { return x / (1 + std::abs(x)); });
        case UnaryKind::kThresholdedRelu:
            return quick_rows([=](T x) { return x > alpha ? x : 0; });
        case UnaryKind::kMish:
            return rows([](T x) { return mish(x); });
        case UnaryKind::kShrink:
            return quick_rows([=](T x) { return shrink(x, alpha, beta); });
        default:
            fail(ErrorCode::kInternal, "function {} has no scalar form", static_cast<int>(function.kind));
    }
}

template <typename T>
RowFunction scalar_unary(const UnaryFunction& function) {
    switch (function.kind) {
        case UnaryKind::kIdentity:
            return rows_of<T>([](T x) { return x; });
        case UnaryKind::kAbs:
            return rows_of<T>([](T x) { return magnitude(x); });
        case UnaryKind::kNegate:
            return rows_of<T>([](T x) { return negated(x); });
        case UnaryKind::kSign:
            return rows_of<T>([](T x) { return x > 0 ? T{1} : (is_negative(x) ? negated(T{1}) : x); });
        case UnaryKind::kSquare:
            return rows_of<T>([](T x) { return static_cast<T>(wrapping(x) * wrapping(x)); });
        case UnaryKind::kRelu:
            return rows_of<T>([](T x) { return is_negative(x) ? T{} : x; });
        default:
            return real_unary<std::conditional_t<std::is_integral_v<T>, double, T>>(function);
    }
}

/// No processor divides vectors of integers, but a double holds any quotient of 32-bit ones closely enough to cut off.
template <typename T>
RowFunction division_rows() {
    if constexpr (std::is_floating_point_v<T>) {
        return rows_of<T, T>(std::divides<T>());
    } else if constexpr (sizeof(T) > sizeof(std::int32_t)) {
        return slow_rows_of<T, T>([](T a, T b) { return divide(a, b); });
    } else {
        RowFunction rows = rows_of<T, T>([](T a, T b) {
            const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);  // That quotient may not fit.
            const auto quotient = static_cast<std::int32_t>(static_cast<double>(a) / (negates ? 1 : b));
            return static_cast<T>(negates ? negated(quotient) : quotient);
        });
        rows.apply = [unchecked = rows.apply](const void* const* inputs, void* output, int64_t count) {
            const auto* divisors = static_cast<const T*>(inputs[1]);
            if (const int64_t zero = std::find(divisors, divisors + count, 0) - divisors; zero < count) {
                divide(static_cast<const T*>(inputs[0])[zero], divisors[zero]);
            }
            unchecked(inputs, output, count);
        };
        return rows;
    }
}

template <typename T>
RowFunction scalar_binary(BinaryKind kind) {
    switch (kind) {
        case BinaryKind::kAdd:
            return rows_of<T, T>([](T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); });
        case BinaryKind::kSubtract:
            return rows_of<T, T>([](T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); });
        case BinaryKind::kMultiply:
            return rows_of<T, T>([](T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); });
        case BinaryKind::kDivide:
            return division_rows<T>();
        case BinaryKind::kMin:
            return rows_of<T, T>([](T a, T b) { return smaller(a, b); });
        case BinaryKind::kMax:
            return rows_of<T, T>([](T a, T b) { return larger(a, b); });
        case BinaryKind::kModulo:
            return slow_rows_of<T, T>([](T a, T b) { return modulo(a, b); });
        case BinaryKind::kRemainder:
            return slow_rows_of<T, T>([](T a, T b) { return remainder(a, b); });
        case BinaryKind::kPower:
            return slow_rows_of<T, T>([](T a, T b) { return power(a, b); });
        case BinaryKind::kPRelu:
            return rows_of<T, T>(
                [](T a, T b) { return is_negative(a) ? static_cast<T>(wrapping(a) * wrapping(b)) : a; });
    }
    fail(ErrorCode::kInternal, "function {} has no scalar form", static_cast<int>(kind));
}

template <typename T>
RowFunction scalar_comparison(Comparison comparison) {
    switch (comparison) {
        case Comparison::kEqual:
            return rows_of<T, T>(std::equal_to<T>());
        case Comparison::kNotEqual:
            return rows_of<T, T>(std::not_equal_to<T>());
        case Comparison::kLess:
            return rows_of<T, T>(std::less<T>());
        case Comparison::kLessOrEqual:
            return rows_of<T, T>(std::less_equal<T>());
        case Comparison::kGreater:
            return rows_of<T, T>(std::greater<T>());
        case Comparison::kGreaterOrEqual:
            return rows_of<T, T>(std::greater_equal<T>());
    }
    fail(ErrorCode::kInternal, "comparison {} has no scalar form", static_cast<int>(comparison));
}

template <typename T>
RowFunction scalar_bitwise(BitwiseKind kind) {
    using Bits = std::make_unsigned_t<T>;
    static constexpr Bits kWidth = 8 * sizeof(T);
    switch (kind) {
        case BitwiseKind::kAnd:
            return rows_of<T, T>(std::bit_and<T>());
        case BitwiseKind::kOr:
            return rows_of<T, T>(std::bit_or<T>());
        case BitwiseKind::kXor:
            return rows_of<T, T>(std::bit_xor<T>());
        case BitwiseKind::kNot:
            return rows_of<T>(std::bit_not<T>());
        case BitwiseKind::kShiftLeft:
            return rows_of<T, T>([](Bits x, Bits by) { return static_cast<T>(by < kWidth ? x << by : 0); });
        case BitwiseKind::kShiftRight:
            return rows_of<T, T>(
                [](T x, Bits by) { return static_cast<T>(by < kWidth ? x >> by : -T{is_negative(x)}); });
    }
    fail(ErrorCode::kInternal, "function {} has no scalar form", static_cast<int>(kind));
}

/// Keeps a total for each lane of two vectors, in an order that is the same for every instruction set.
template <typename T, typename Combine>
void fold_row(const void* row, int64_t count, void* total) {
    vectorized([=, elements = static_cast<const T*>(row)] {
        constexpr int64_t kTotals = std::is_integral_v<T> ? 1 : 128 / sizeof(T);
        const Combine combine;
        T result = elements[0];
        int64_t done = 1;
        if (kTotals > 1 && count >= kTotals) {
            std::array<T, kTotals> totals;
            std::copy_n(elements, kTotals, totals.begin());
            for (done = kTotals; done + kTotals <= count; done += kTotals) {
#pragma GCC unroll 1
                for (int64_t lane = 0; lane < kTotals; ++lane) {
                    totals[lane] = combine(totals[lane], elements[done + lane]);
                }
            }
            result = std::accumulate(totals.begin() + 1, totals.end(), totals.front(), combine);
        }
        *static_cast<T*>(total) = std::accumulate(elements + done, elements + count, result, combine);
    });
}

const float* floats(const void* row) {
    return static_cast<const float*>(row);
}

}  // namespace

ElementType arithmetic_type(ElementType type) {
    if (type == ElementType::kFloat64 || type == ElementType::kUInt64) {
        return type;
    }
    return is_float(type) ? ElementType::kFloat32 : ElementType::kInt64;
}

RowFunction unary_rows(const UnaryFunction& function, ElementType type) {
    if (type == ElementType::kFloat64 && function.kind == UnaryKind::kTanh) {
        const auto apply = [](const void* const* inputs, void* output, int64_t count) {
            double_kernels().tanh(static_cast<const double*>(inputs[0]), static_cast<double*>(output), count);
        };
        return {{type}, type, apply, kTranscendentalCost};
    }
    const auto vector_form = vector_kernels().apply_unary;
    if (arithmetic_type(type) != ElementType::kFloat32 || !vector_form(function, nullptr, nullptr, 0)) {
        return visit_row_type(type, [&]<typename T>(T) { return scalar_unary<T>(function); });
    }
    const auto apply = [=](const void* const* inputs, void* output, int64_t count) {
        vector_form(function, floats(inputs[0]), static_cast<float*>(output), count);
    };
    return {{ElementType::kFloat32}, ElementType::kFloat32, apply, kTranscendentalCost};
}

RowFunction binary_rows(BinaryKind kind, ElementType type) {
    const auto vector_form = vector_kernels().apply_binary;
    if (arithmetic_type(type) != ElementType::kFloat32 || !vector_form(kind, nullptr, nullptr, nullptr, 0)) {
        return visit_row_type(type, [&]<typename T>(T) { return scalar_binary<T>(kind); });
    }
    const auto apply = [=](const void* const* inputs, void* output, int64_t count) {
        vector_form(kind, floats(inputs[0]), floats(inputs[1]), static_cast<float*>(output), count);
    };
    return {{ElementType::kFloat32, ElementType::kFloat32}, ElementType::kFloat32, apply};
}

RowFunction cube_rows(ElementType type) {
    return visit_row_type(type, []<typename T>(T) {
        return rows_of<T>([](T x) { return static_cast<T>(wrapping(x) * wrapping(x) * wrapping(x)); });
    });
}

RowFold row_fold(BinaryKind kind, ElementType type) {
    return visit_row_type(type, [kind]<typename T>(T) -> RowFold {
        using Add = decltype([](T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); });
        using Multiply = decltype([](T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); });
        using Smaller = decltype([](T a, T b) { return smaller(a, b); });
        using Larger = decltype([](T a, T b) { return larger(a, b); });
        if (kind == BinaryKind::kMin || kind == BinaryKind::kMax) {
            return kind == BinaryKind::kMin ? fold_row<T, Smaller> : fold_row<T, Larger>;
        }
        return kind == BinaryKind::kAdd ? fold_row<T, Add> : fold_row<T, Multiply>;
    });
}

RowFunction bitwise_rows(BitwiseKind kind, ElementType type) {
    return visit_row_type(type, [kind]<typename T>(T) {
        return scalar_bitwise<std::conditional_t<std::is_integral_v<T>, T, int64_t>>(kind);
    });
}

RowFunction comparison_rows(Comparison comparison, ElementType type) {
    return visit_row_type(type, [&]<typename T>(T) { return scalar_comparison<T>(comparison); });
}

RowFunction logical_rows(BitwiseKind kind) {
    using Byte = Stored<bool>;
    switch (kind) {
        case BitwiseKind::kAnd:
            return rows_of<bool, bool>([](Byte a, Byte b) { return std::min(a, b) != 0; });
        case BitwiseKind::kOr:
            return rows_of<bool, bool>([](Byte a, Byte b) { return std::max(a, b) != 0; });
        case BitwiseKind::kXor:
            return rows_of<bool, bool>([](Byte a, Byte b) { return std::min<Byte>(a, 1) != std::min<Byte>(b, 1); });
        default:
            return rows_of<bool>([](Byte a) { return a == 0; });
    }
}

RowFunction nan_rows(ElementType type) {
    return visit_row_type(type, []<typename T>(T) { return rows_of<T>([](T x) { return is_nan(x); }); });
}

RowFunction infinity_rows(bool negative, bool positive, ElementType type) {
    return visit_row_type(type, [=]<typename T>(T) {
        // NaN equals nothing.
        const T low = negative ? -std::numeric_limits<T>::infinity() : std::numeric_limits<T>::quiet_NaN();
        const T high = positive ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::quiet_NaN();
        return rows_of<T>([=](T x) { return x == (is_negative(x) ? low : high); });
    });
}

RowFunction clamp_rows(ElementType type) {
    return visit_row_type(type, []<typename T>(T) {
        return rows_of<T, T, T>([](T x, T low, T high) { return std::min(std::max(x, low), high); });
    });
}

RowFunction selection_rows(ElementType type) {
    return visit_row_type(type, []<typename T>(T) {
        return rows_of<bool, T, T>(
            [](Stored<bool> condition, T chosen, T other) { return condition != 0 ? chosen : other; });
    });
}

RowFunction conversion_rows(ElementType to) {
    return {.input_types = {to}, .output_type = to};
}

}  // namespace sardonyx::cpu
