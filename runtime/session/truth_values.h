#pragma once

#include "sardonyx/value.h"

namespace sardonyx {

/// A caller's memory may hold any byte for true, but C++ allows only 1. This replaces each bool tensor in host memory
/// that holds another by a copy that does not, and allocates nothing if there is none.
void clean_truth_values(Value& value);

}  // namespace sardonyx
