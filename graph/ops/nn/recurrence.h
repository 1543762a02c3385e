#pragma once

#include "graph/attributes.h"

// Recurrence is the part of RNN, GRU and LSTM that has to go step by step. The attribute `cell` names which, and the
// others are theirs. With G gates, D directions and a hidden size of H, its inputs are:
//
//   projected inputs  [steps, batch, D * G * H]
//   hidden weights    [D, G * H, H]
//   hidden bias       [D, G * H]
//   lengths           [batch], of int64
//   initial hidden    [D, batch, H]
//   initial cell      [D, batch, H]
//   peepholes         [D, 3 * H]
//
// All but the first two are optional. The outputs are those of the standard operators with the steps first.

namespace sardonyx::recurrence {

enum Input : std::uint8_t { kProjected, kWeights, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

std::int64_t gate_count(const Attributes& attributes);
std::int64_t direction_count(const Attributes& attributes);

}  // namespace sardonyx::recurrence
