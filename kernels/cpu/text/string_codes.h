#pragma once

#include <span>
#include <vector>

#include "sardonyx/tensor.h"

// int64 codes for strings. Zero is the empty string, and the others count from one through the elements
// of a pool of string tensors.

namespace sardonyx::cpu {

/// The codes of each tensor, when the tensors themselves are the pool.
std::vector<Tensor> number_strings(std::span<const Tensor> tensors);

/// Codes that compare as their strings do, byte by byte. The pool comes after those of the last tensor.
std::vector<Tensor> rank_strings(std::span<const Tensor> tensors);

Tensor look_up_strings(const Tensor& codes, std::span<const Tensor> pool);

}  // namespace sardonyx::cpu
