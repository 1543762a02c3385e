#pragma once

#include <cstdint>

#include "kernels/common/recurrent_cell.h"

namespace sardonyx::cpu {

/// The output may be the input.
void activate(const GateActivation& function, const float* input, float* output, std::int64_t count);
void activate(const GateActivation& function, const double* input, double* output, std::int64_t count);

}  // namespace sardonyx::cpu
