#pragma once

#include <array>
#include <utility>

#include "runtime/execution/program.h"

namespace sardonyx {

/// The function that runs an If, a Loop, a Scan or a SequenceMap.
struct ControlFlow {
    const Node& node;
    std::shared_ptr<const Program> body;  ///< Of an If, the `then_branch`.
    std::shared_ptr<const Program> else_branch;

    /// For each branch of an If, the constants that it returns to a device's kernels, such as rotary tables. They lie
    /// there, and are paired with the index of their output.
    std::array<std::vector<std::pair<size_t, Tensor>>, 2> resident_results;

    std::vector<Value> operator()(std::span<const Value> inputs, const ExecutionContext& outer) const;

    /// Only for an If.
    std::vector<Value> run_branch(std::span<const Value> inputs, const ExecutionContext& outer,
                                  Destinations destinations) const;
};

/// Turns the subgraphs of such a node into programs.
ControlFlow bind_control_flow(const Node& node, Binder& binder);

}  // namespace sardonyx
