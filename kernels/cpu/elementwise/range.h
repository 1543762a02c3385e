#pragma once

#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx::cpu {

/// Writes start, start + delta and so on.
void fill_range(ElementType type, const void* start, const void* delta, void* output, int64_t count);

}  // namespace sardonyx::cpu
