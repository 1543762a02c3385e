#pragma once

#include <span>

#include "sardonyx/tensor.h"

// Putting requests' tensors together along their first axis, and taking the results apart.

namespace sardonyx::serving {

/// The parts may differ in their second size too. The shorter ones then end in zeros.
Tensor stack(std::span<const Tensor> parts);

/// A copy of some rows. With a `length`, only of that many positions along the second axis.
Tensor take_rows(const Tensor& batch, std::int64_t first, std::int64_t count, std::int64_t length = -1);

}  // namespace sardonyx::serving
