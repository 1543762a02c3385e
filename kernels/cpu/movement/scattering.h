#pragma once

#include <optional>

#include "kernels/cpu/movement/indexing.h"

// Kernels that write where indices say, on dense row-major tensors. A position that is out of range throws.

namespace sardonyx::cpu {

/// Combines `count` updates with the elements that they land on.
using Combiner = void (*)(void* elements, const void* updates, int64_t count);

/// One that adds, multiplies, or takes the minimum or the maximum.
Combiner combiner(BinaryKind kind, ElementType type);

// These write into `output`, which holds the data already. Without `combine` an update replaces what is
// there. Updates to one place apply in their order.

void scatter_nd(const Geometry& data, const Source& indices, const void* updates, Combiner combine, void* output,
                ThreadPool& pool);

void scatter_elements(const Geometry& data, const Source& indices, size_t axis, const void* updates, Combiner combine,
                      void* output, ThreadPool& pool);

/// Writes each batch entry of `update` along the axis, from its own start or else from zero.
void scatter_windows(const Geometry& data, const Source& update, const std::optional<Source>& starts, size_t axis,
                     bool wraps_around, void* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
