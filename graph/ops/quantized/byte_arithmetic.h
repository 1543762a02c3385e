#pragma once

#include "graph/ops/math/elementwise.h"

namespace sardonyx {

/// Of QuantizedAdd and QuantizedMul, which take and give 8-bit codes.
struct ByteArithmeticParameters {
    LinearCoding left;
    LinearCoding right;
    LinearCoding output;
};

inline auto fields_of(const ByteArithmeticParameters& codings) {
    return fields({{"left", codings.left}, {"right", codings.right}, {"output", codings.output}});
}

}  // namespace sardonyx
