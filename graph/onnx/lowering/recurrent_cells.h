#pragma once

#include <string_view>

#include "graph/onnx/format/attributes.h"
#include "graph/ops/nn/recurrence.h"

namespace sardonyx {

/// `op` is RNN, GRU or LSTM.
RecurrenceParameters read_recurrence(const Attributes& attributes, std::string_view op);

}  // namespace sardonyx
