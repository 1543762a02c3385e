#pragma once

#include "providers/kernel.h"

namespace sardonyx {

struct ExecutionContext;

using EagerFunction = std::function<std::vector<Value>(std::span<const Value>, const ExecutionContext&)>;

/// A node that is bound to its kernel. A view, or a node that only reads a shape, has an empty one.
struct Instruction {
    const Node* node;
    Kernel kernel;

    /// Whether it follows from shapes and constants and helps decide a shape, so that a plan computes it.
    bool at_plan_time = false;

    EagerFunction run_eagerly;  ///< Only for an eager operator.
};

}  // namespace sardonyx
