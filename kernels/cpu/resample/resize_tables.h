#pragma once

#include <span>

#include "core/memory/counted_vector.h"
#include "kernels/common/resize_axis.h"
#include "kernels/cpu/resample/blending.h"

// Which inputs each output along one axis of a Resize reads.

namespace sardonyx::cpu {

/// For each output, the offset of the nearest input.
CountedVector<int64_t> nearest_offsets(const ResizeAxis& axis, NearestRounding rounding, int64_t stride);

/// How many inputs each output blends.
int64_t interpolation_taps(const ResizeAxis& axis, const ResizeMethod& method);

/// The first input that an output blends, which may lie beyond the edge.
int64_t first_interpolation_tap(const ResizeAxis& axis, int64_t taps, int64_t output);

/// Where a table begins, and what its offsets count from.
struct TablePlacement {
    int64_t first_output;
    int64_t first_input;
    int64_t stride;

    bool operator==(const TablePlacement&) const = default;
};

/// Fills `terms` with the taps of one output after another.
template <typename T>
void write_interpolation_terms(const ResizeAxis& axis, const ResizeMethod& method, const TablePlacement& placement,
                               std::span<WeightedOffset<T>> terms);

}  // namespace sardonyx::cpu
