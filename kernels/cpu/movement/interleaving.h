#pragma once

#include <cstdint>

// Transpositions of a matrix with very few rows or columns, such as the colours of a picture. Both return false,
// having done nothing, for a number of `planes` that they have no form for.

namespace sardonyx::cpu {

/// From `count` groups of `planes` words, which lie `group_stride` words apart, to planes `plane_stride` words apart.
template <typename Word>
bool deinterleave(std::int64_t planes, std::int64_t count, const void* groups, std::int64_t group_stride,
                  Word* destination, std::int64_t plane_stride);

/// The other way, to groups without gaps.
template <typename Word>
bool interleave(std::int64_t planes, std::int64_t count, const void* source, std::int64_t plane_stride, Word* groups);

}  // namespace sardonyx::cpu
