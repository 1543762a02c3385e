#pragma once

#include <cstddef>

#include "core/function_ref.h"

namespace sardonyx {

struct Allocations {
    std::size_t count = 0;
    std::size_t bytes = 0;
};

/// What all threads ask for while `action` runs: through any form of `new`, or by the engine's own calls of `malloc`
/// and `mmap`.
Allocations allocations_during(FunctionRef<void()> action);

}  // namespace sardonyx
