#pragma once

#include <cstdint>

#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// The 32-bit MurmurHash3 of each element's bytes, or of a string's text, as int32 or uint32.
Tensor murmur_hashes(const Tensor& keys, std::uint32_t seed, ElementType type);

}  // namespace sardonyx::cpu
