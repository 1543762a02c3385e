#pragma once

#include "runtime/execution/program.h"

namespace sardonyx {

/// The function that runs an If, a Loop, a Scan or a SequenceMap.
struct ControlFlow {
    const Node& node;
    std::shared_ptr<const Program> body;  ///< Of an If, the `then_branch`.
    std::shared_ptr<const Program> else_branch;

    std::vector<Value> operator()(std::span<const Value> inputs, const ExecutionContext& outer) const;
};

/// Turns the subgraphs of such a node into programs.
ControlFlow bind_control_flow(const Node& node, Binder& binder);

}  // namespace sardonyx
