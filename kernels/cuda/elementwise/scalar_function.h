#pragma once

#include <cstdint>

#include "kernels/common/functions.h"

namespace sardonyx::cuda {

/// A function of one element from each of up to three tensors. An input that is left off counts as zero.
struct ScalarFunction {
    enum class Form : std::uint8_t {
        kUnary,  ///< With the identity, it is a cast.
        kBinary,
        kComparison,
        kBitwise,
        kClamp,   ///< The first input, between the other two.
        kSelect,  ///< The second input where the first is true, and otherwise the third.
        kIsNan,
        kIsBetween,  ///< Whether the input is between `unary.alpha` and `unary.beta`, or equal to either.
        kIsInfinite,
    };

    Form form = Form::kUnary;
    UnaryFunction unary;
    BinaryKind binary = BinaryKind::kAdd;
    Comparison comparison = Comparison::kEqual;
    BitwiseKind bitwise = BitwiseKind::kAnd;
};

}  // namespace sardonyx::cuda
