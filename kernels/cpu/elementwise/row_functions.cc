#include "kernels/cpu/elementwise/row_functions.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

using std::uint64_t;

/// In cycles for an element: a polynomial on vectors, and a scalar call or division.
constexpr int64_t kTranscendentalCost = 3;
constexpr int64_t kScalarCost = 10;

template <typename Visitor>
RowFunction visit_arithmetic(ElementType type, const Visitor& visit) {
    switch (arithmetic_type(type)) {
        case ElementType::kFloat32:
            return visit(float{});
        case ElementType::kFloat64:
            return visit(double{});
        case ElementType::kUInt64:
            return visit(uint64_t{});
        default:
            return visit(int64_t{});
    }
}

/// Makes a row function of a scalar one that takes `Inputs`.
template <typename... Inputs, typename Function>
RowFunction rows_of(Function function, int64_t cost = 1) {
    using Output = std::invoke_result_t<Function, Inputs...>;
    const auto apply = [function]<size_t... kIndices>(std::index_sequence<kIndices...>, const void* const* inputs,
                                                      void* output, int64_t count) {
        const std::tuple rows{static_cast<const Stored<Inputs>*>(inputs[kIndices])...};
        for (int64_t index = 0; index < count; ++index) {
            static_cast<Output*>(output)[index] = function(std::get<kIndices>(rows)[index]...);
        }
    };
    return {{kElementTypeOf<Inputs>...},
            kElementTypeOf<Output>,
            std::bind_front(apply, std::index_sequence_for<Inputs...>()),
            cost};
}

/// Integers are added and multiplied as unsigned ones, which wrap around.
template <typename T>
auto wrapping(T value) {
    return static_cast<std::conditional_t<std::is_integral_v<T>, uint64_t, T>>(value);
}

template <typename T>
T negated(T value) {
    return static_cast<T>(-wrapping(value));
}

template <typename T>
bool is_negative(T value) {
    return std::is_signed_v<T> && value < T{};
}

template <typename T>
T magnitude(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::abs(value);
    } else {
        return is_negative(value) ? negated(value) : value;
    }
}

template <typename T>
T smaller(T left, T right) {
    return right < left || std::isnan(right) ? right : left;
}

template <typename T>
T larger(T left, T right) {
    return right > left || std::isnan(right) ? right : left;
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
    const auto rows = [](auto scalar) { return rows_of<T>([=](T x) -> T { return scalar(x); }, kScalarCost); };
    switch (function.kind) {
        case UnaryKind::kFloor:
            return rows([](T x) { return std::floor(x); });
        case UnaryKind::kCeil:
            return rows([](T x) { return std::ceil(x); });
        case UnaryKind::kRound:
            return rows([](T x) { return std::rint(x); });
        case UnaryKind::kReciprocal:
            return rows([](T x) { return 1 / x; });
        case UnaryKind::kSqrt:
            return rows([](T x) { return std::sqrt(x); });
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
            return rows([=](T x) { return smaller(larger(x, alpha), beta); });
        case UnaryKind::kLeakyRelu:
            return rows([=](T x) { return x < 0 ? alpha * x : x; });
        case UnaryKind::kSelu:
            return rows([=](T x) { return beta * (x < 0 ? alpha * std::expm1(x) : x); });
        case UnaryKind::kSoftplus:
            return rows([](T x) { return larger<T>(x, 0) + std::log1p(std::exp(-std::abs(x))); });
        case UnaryKind::kHardSigmoid:
            return rows([=](T x) { return std::clamp<T>(alpha * x + beta, 0, 1); });
        case UnaryKind::kHardSwish:
            return rows([](T x) { return x * std::clamp<T>(x / 6 + T{0.5}, 0, 1); });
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
            return rows([](T x) { return x / (1 + std::abs(x)); });
        case UnaryKind::kThresholdedRelu:
            return rows([=](T x) { return x > alpha ? x : 0; });
        case UnaryKind::kMish:
            return rows([](T x) { return mish(x); });
        case UnaryKind::kShrink:
            return rows([=](T x) { return shrink(x, alpha, beta); });
        default:
            fail(ErrorCode::kInternal, "function {} has no scalar form", static_cast<int>(function.kind));
    }
}

template <typename T>
RowFunction scalar_unary(const UnaryFunction& function) {
    switch (function.kind) {
        case UnaryKind::kIdentity:
            return conversion_rows(kElementTypeOf<T>);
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

template <typename T>
T divide(T left, T right) {
    if constexpr (std::is_integral_v<T>) {
        require(right != 0, "the integer {} is divided by zero", left);
        if (std::is_signed_v<T> && right == static_cast<T>(-1)) {
            return negated(left);
        }
    }
    return left / right;
}

template <typename T>
T remainder(T left, T right) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(wrapping(left) - wrapping(divide(left, right)) * wrapping(right));
    } else {
        return std::fmod(left, right);
    }
}

template <typename T>
T modulo(T left, T right) {
    const T rest = remainder(left, right);
    if (rest == 0) {
        return is_negative(right) ? negated(T{}) : T{};
    }
    return is_negative(rest) != is_negative(right) ? rest + right : rest;
}

template <typename T>
T power(T base, T exponent) {
    if constexpr (std::is_integral_v<T>) {
        const bool has_unit_size = base == 1 || base == negated(T{1});
        if (is_negative(exponent) && !has_unit_size) {
            return 0;
        }
        uint64_t result = 1;
        for (uint64_t factor = wrapping(base), bits = wrapping(exponent); bits != 0; factor *= factor, bits >>= 1) {
            result *= (bits & 1) != 0 ? factor : 1;
        }
        return static_cast<T>(result);
    } else {
        return std::pow(base, exponent);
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
            return rows_of<T, T>([](T a, T b) { return divide(a, b); }, kScalarCost);
        case BinaryKind::kMin:
            return rows_of<T, T>([](T a, T b) { return smaller(a, b); });
        case BinaryKind::kMax:
            return rows_of<T, T>([](T a, T b) { return larger(a, b); });
        case BinaryKind::kModulo:
            return rows_of<T, T>([](T a, T b) { return modulo(a, b); }, kScalarCost);
        case BinaryKind::kRemainder:
            return rows_of<T, T>([](T a, T b) { return remainder(a, b); }, kScalarCost);
        case BinaryKind::kPower:
            return rows_of<T, T>([](T a, T b) { return power(a, b); }, kScalarCost);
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
    const auto vector_form = vector_kernels().apply_unary;
    if (arithmetic_type(type) != ElementType::kFloat32 || !vector_form(function, nullptr, nullptr, 0)) {
        return visit_arithmetic(type, [&]<typename T>(T) { return scalar_unary<T>(function); });
    }
    const auto apply = [=](const void* const* inputs, void* output, int64_t count) {
        vector_form(function, floats(inputs[0]), static_cast<float*>(output), count);
    };
    return {{ElementType::kFloat32}, ElementType::kFloat32, apply, kTranscendentalCost};
}

RowFunction binary_rows(BinaryKind kind, ElementType type) {
    const auto vector_form = vector_kernels().apply_binary;
    if (arithmetic_type(type) != ElementType::kFloat32 || !vector_form(kind, nullptr, nullptr, nullptr, 0)) {
        return visit_arithmetic(type, [&]<typename T>(T) { return scalar_binary<T>(kind); });
    }
    const auto apply = [=](const void* const* inputs, void* output, int64_t count) {
        vector_form(kind, floats(inputs[0]), floats(inputs[1]), static_cast<float*>(output), count);
    };
    return {{ElementType::kFloat32, ElementType::kFloat32}, ElementType::kFloat32, apply};
}

RowFunction cube_rows(ElementType type) {
    return visit_arithmetic(type, []<typename T>(T) {
        return rows_of<T>([](T x) { return static_cast<T>(wrapping(x) * wrapping(x) * wrapping(x)); });
    });
}

RowFunction bitwise_rows(BitwiseKind kind, ElementType type) {
    static constexpr uint64_t kWidth = 64;
    // Signed and unsigned words have the same bits, so int64 needs no conversion either.
    const auto rows = [word = arithmetic_type(type)](RowFunction function) {
        std::ranges::fill(function.input_types, word);
        function.output_type = word;
        return function;
    };
    switch (kind) {
        case BitwiseKind::kAnd:
            return rows(rows_of<uint64_t, uint64_t>(std::bit_and<>()));
        case BitwiseKind::kOr:
            return rows(rows_of<uint64_t, uint64_t>(std::bit_or<>()));
        case BitwiseKind::kXor:
            return rows(rows_of<uint64_t, uint64_t>(std::bit_xor<>()));
        case BitwiseKind::kNot:
            return rows(rows_of<uint64_t>(std::bit_not<>()));
        case BitwiseKind::kShiftLeft:
            return rows(rows_of<uint64_t, uint64_t>([](uint64_t x, uint64_t by) { return by < kWidth ? x << by : 0; }));
        case BitwiseKind::kShiftRight:
            if (arithmetic_type(type) == ElementType::kInt64) {
                return rows(
                    rows_of<int64_t, uint64_t>([](int64_t x, uint64_t by) { return x >> std::min(by, kWidth - 1); }));
            }
            return rows(rows_of<uint64_t, uint64_t>([](uint64_t x, uint64_t by) { return by < kWidth ? x >> by : 0; }));
    }
    fail(ErrorCode::kInternal, "function {} has no scalar form", static_cast<int>(kind));
}

RowFunction comparison_rows(Comparison comparison, ElementType type) {
    return visit_arithmetic(type, [&]<typename T>(T) { return scalar_comparison<T>(comparison); });
}

RowFunction negation_rows() {
    return rows_of<bool>(std::logical_not<>());
}

RowFunction classification_rows(bool nan, bool negative_infinity, bool positive_infinity, ElementType type) {
    return visit_arithmetic(type, [&]<typename T>(T) {
        return rows_of<T>([=](T x) -> bool {
            return std::isinf(x) ? (is_negative(x) ? negative_infinity : positive_infinity) : nan && std::isnan(x);
        });
    });
}

RowFunction clamp_rows(ElementType type) {
    return visit_arithmetic(type, []<typename T>(T) {
        return rows_of<T, T, T>([](T x, T low, T high) { return std::min(std::max(x, low), high); });
    });
}

RowFunction selection_rows(ElementType type) {
    return visit_arithmetic(type, []<typename T>(T) {
        return rows_of<bool, T, T>([](bool condition, T chosen, T other) { return condition ? chosen : other; });
    });
}

RowFunction conversion_rows(ElementType to) {
    const auto apply = [size = element_size(to)](const void* const* inputs, void* output, int64_t count) {
        std::memmove(output, inputs[0], count * size);
    };
    return {{to}, to, apply};
}

}  // namespace sardonyx::cpu
