#pragma once

#include <string>

#include "sardonyx/tensor.h"

// Casts between strings and the computable types. Neither depends on the locale.

namespace sardonyx::cpu {

/// A float gets eight significant digits, or more if it needs them to be read back, or becomes `NaN`, `INF` or `-INF`.
/// A bool becomes `0` or `1`.
Tensor numbers_to_text(const Tensor& numbers);

/// Six decimals, as CastMap writes them, or the text above if those would lose bits.
std::string fixed_point_text(float number);

/// Reads plain and scientific notation, `inf` and `nan`, in either case. Throws for any other text.
/// A number beyond the range of a double is read as an infinity or zero.
Tensor text_to_numbers(const Tensor& text, ElementType type);

}  // namespace sardonyx::cpu
