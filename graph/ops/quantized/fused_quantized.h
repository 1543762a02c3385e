#pragma once

#include <cstddef>

// Products with constant quantised weights, which a provider packs. Their first four inputs and their activation are
// those of FusedMatMul, as `epilogue.h` has them.
//
// FusedQuantizedMatMul and FusedQuantizedConv multiply 8-bit codes. The data has one zero point, and the weights one or
// one for each column. Without a scale, the result is the int32 sums. With one, or one for each column, it is float32
// and can have an epilogue. With the attributes of an output's coding, that is quantised in turn.
//
// FusedBlockMatMul has the attributes of BlockQuantizedMatMul, with linear codes of 4 or 8 bits. Its scales and
// zero points follow the residual.
//
// A coding is three attributes whose names start with the role of the codes: `output_scale`, `output_zero_point` and
// `output_dtype`.

namespace sardonyx {

inline constexpr std::size_t kDataZeroPointInput = 4;
inline constexpr std::size_t kWeightZeroPointInput = 5;
inline constexpr std::size_t kScaleInput = 6;

}  // namespace sardonyx
