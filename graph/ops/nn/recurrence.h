#pragma once

#include "graph/parameters.h"
#include "kernels/common/recurrent_cell.h"

// Recurrence is the part of RNN, GRU and LSTM that has to go step by step. With G gates, D directions and a hidden size
// of H, its inputs are:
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

namespace sardonyx {
namespace recurrence {

enum Input : std::uint8_t { kProjected, kWeights, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };

}  // namespace recurrence

constexpr auto names_of(GateActivation::Kind /*kind*/) {
    return names({"sigmoid", "tanh", "relu", "affine", "leakyrelu", "thresholdedrelu", "scaledtanh", "hardsigmoid",
                  "elu", "softsign", "softplus"});
}

inline auto fields_of(const GateActivation& function) {
    return fields({{"kind", function.kind}, {"alpha", function.alpha}, {"beta", function.beta}});
}

constexpr auto names_of(CellSettings::Kind /*kind*/) {
    return names({"RNN", "GRU", "LSTM"});
}

inline auto fields_of(const CellSettings& cell) {
    return fields({{"kind", cell.kind},
                   {"activations", cell.activations},
                   {"clip", cell.clip},
                   {"couples_input_and_forget", cell.couples_input_and_forget},
                   {"linear_before_reset", cell.linear_before_reset}});
}

enum class RecurrenceDirection : std::uint8_t { kForward, kReverse, kBoth };

constexpr auto names_of(RecurrenceDirection /*direction*/) {
    return names({"forward", "reverse", "bidirectional"});
}

struct RecurrenceParameters {
    CellSettings cell;
    RecurrenceDirection direction = RecurrenceDirection::kForward;
    std::optional<int64_t> hidden_size;  ///< The weights tell it too.

    [[nodiscard]] int64_t directions() const { return direction == RecurrenceDirection::kBoth ? 2 : 1; }

    [[nodiscard]] int64_t gates() const {
        if (cell.kind == CellSettings::Kind::kLstm) {
            return 4;
        }
        return cell.kind == CellSettings::Kind::kGru ? 3 : 1;
    }
};

inline auto fields_of(const RecurrenceParameters& layer) {
    return fields({{"cell", layer.cell}, {"direction", layer.direction}, {"hidden_size", layer.hidden_size}});
}

}  // namespace sardonyx
