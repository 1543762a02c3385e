#pragma once

#include "kernels/cpu/movement/indexing.h"

// Finding the true elements of a dense row-major tensor of bools.

namespace sardonyx::cpu {

int64_t count_true(const Source& mask);

/// Writes the coordinates of the `count` true elements, one row for each axis.
void list_true(const Source& mask, int64_t count, int64_t* coordinates);

}  // namespace sardonyx::cpu
