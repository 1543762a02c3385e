#pragma once

#include "kernels/common/recurrent_cell.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

struct RecurrenceShape {
    CellSettings cell;
    int64_t gates;
    int64_t directions;
    bool reversed;  ///< Whether the last direction runs from the end.
    int64_t steps;
    int64_t batch;
    int64_t size;
};

inline constexpr int64_t kRecurrentWeightAlignment = 16;

/// The steps of an RNN, GRU or LSTM in float32. The operands are those of the operator Recurrence, all row-major.
Job recur(const RecurrenceShape& shape, const DeviceTraits& device);

}  // namespace sardonyx::cuda
