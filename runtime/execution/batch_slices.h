#pragma once

#include <span>
#include <vector>

#include "runtime/execution/program.h"

namespace sardonyx {

/// Like `Program::run` on the host, for a graph that `choose_batch_slice` has given `slice_size`. Each thread takes
/// whole slices through the network, so it waits for no other and shares none of its data.
std::vector<Value> run_in_slices(const Program& program, int64_t slice_size, const Tensor& batch,
                                 const std::vector<size_t>& outputs, std::span<const Destination> destinations,
                                 const ExecutionContext& context);

}  // namespace sardonyx
