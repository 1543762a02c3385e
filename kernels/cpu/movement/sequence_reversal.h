#pragma once

#include "kernels/cpu/movement/indexing.h"

namespace sardonyx::cpu {

/// Reverses the first `lengths[i]` steps of batch entry `i`. Batch and time are the first two axes, in either order.
/// All tensors are dense and row-major. Throws if a length is out of range.
void reverse_sequences(const Source& data, const Source& lengths, bool time_first, void* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
