#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sardonyx/tensor.h"

// Turning the text of a table's cell, or of a JSON value, into an element.

namespace onnx_run {

enum class DecimalMark : std::uint8_t { kPoint, kComma };

/// As programs write it, with a point and no groups of thousands. Nothing if the text is no number with this mark.
std::optional<std::string> plain_number(std::string_view text, DecimalMark mark);

inline bool is_number(std::string_view text) {
    return plain_number(text, DecimalMark::kPoint) || plain_number(text, DecimalMark::kComma);
}

/// Whether it is empty, or a word for a value that is not known, such as `NA`.
bool is_missing(std::string_view text);

/// Writes an element that is still zero. A missing float becomes NaN. Throws if the type cannot hold the value.
void store_cell(sardonyx::Tensor& tensor, std::size_t index, std::string_view text, DecimalMark mark);

}  // namespace onnx_run
