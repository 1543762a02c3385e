#pragma once

#include <cstdint>
#include <optional>

#include "sardonyx/value.h"

// Turning a map into a row, and rows into maps.
namespace sardonyx::cpu {

/// A row with the map's value for each key of the vocabulary, and zero or no text where it has none.
Value vectorize_map(const Value& map, const Tensor& vocabulary);

/// A row of the map's values in the order of their keys. With a length, each key is its value's column.
Value cast_map(const Value& map, ElementType type, std::optional<int64_t> sparse_length);

/// A sequence with a map from `keys` to each row of floats.
Value zip_rows(const Value& input, const Tensor& keys);

}  // namespace sardonyx::cpu
