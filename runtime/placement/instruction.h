#pragma once

#include "providers/kernel.h"

namespace sardonyx {

struct ExecutionContext;
class DeviceContext;
class Provider;

using EagerFunction = std::function<std::vector<Value>(std::span<const Value>, const ExecutionContext&)>;

/// Once nodes are placed. A provider's group has a subgraph too.
inline bool is_control_flow(const Node& node) {
    return !node.provider && !node.subgraphs().empty();
}

/// A node that is bound to its kernel. A view, or a node that only reads a shape, has an empty one.
struct Instruction {
    const Node* node;
    Kernel kernel;

    /// Whether it follows from shapes and constants and helps decide a shape, so that a plan computes it.
    bool at_plan_time = false;

    EagerFunction run_eagerly;  ///< Only for an eager operator.

    std::string_view provider;
    const Provider* fallback = nullptr;  ///< For the shapes that the kernel declines.

    DeviceContext* device = nullptr;                                 ///< Null on the host.
    std::vector<std::pair<const Edge*, Tensor>> resident_constants;  ///< The device's copies of those that it reads.
};

}  // namespace sardonyx
