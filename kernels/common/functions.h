#pragma once

#include <cstdint>
#include <type_traits>

// The scalar functions that elementwise kernels, epilogues and reductions apply.

namespace sardonyx {

/// How to read an element of a tensor. A caller's bool may be any byte, which C++ does not allow of its own.
template <typename T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

enum class UnaryKind : std::uint8_t {
    kIdentity,
    kAbs,
    kNegate,
    kSign,
    kSquare,
    kFloor,
    kCeil,
    kRound,
    kReciprocal,
    kSqrt,
    kExp,
    kExpm1,
    kLog,
    kLog1p,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kTanh,
    kAsinh,
    kAcosh,
    kAtanh,
    kErf,
    kSigmoid,
    kRelu,
    kClamp,      ///< Between alpha and beta.
    kLeakyRelu,  ///< With the slope alpha.
    kSelu,       ///< beta * (alpha * (exp(x) - 1)) below zero, and beta * x above.
    kSoftplus,
    kHardSigmoid,  ///< alpha * x + beta, clamped to [0, 1].
    kHardSwish,
    kSwish,  ///< x * sigmoid(alpha * x).
    kGelu,
    kGeluTanh,
    kCelu,  ///< alpha * (exp(x / alpha) - 1) below zero.
    kSoftsign,
    kThresholdedRelu,  ///< Zero up to alpha.
    kMish,
    kShrink,  ///< Zero within alpha of zero, and otherwise moved towards it by beta.
};

struct UnaryFunction {
    UnaryKind kind = UnaryKind::kIdentity;
    float alpha = 0;
    float beta = 0;

    bool operator==(const UnaryFunction&) const = default;
};

/// Whether an activation is cheap enough to apply to sums that are still in registers.
constexpr bool is_clamp(const UnaryFunction& activation) {
    return activation.kind == UnaryKind::kIdentity || activation.kind == UnaryKind::kRelu ||
           activation.kind == UnaryKind::kClamp;
}

/// Integers wrap around, and NaN wins in Min and Max.
enum class BinaryKind : std::uint8_t {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kMin,
    kMax,
    kModulo,     ///< With the sign of the divisor.
    kRemainder,  ///< With the sign of the dividend.
    kPower,
    kPRelu,
};

/// A right shift extends the sign. One by a negative amount, or by the width of the type or more, shifts out every bit.
enum class BitwiseKind : std::uint8_t { kAnd, kOr, kXor, kNot, kShiftLeft, kShiftRight };

enum class Comparison : std::uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

}  // namespace sardonyx
