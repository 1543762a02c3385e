#pragma once

#include <span>
#include <vector>

#include "providers/provider.h"
#include "runtime/placement/instruction.h"

// Computing one node at once, as constant folding and the arithmetic on shapes in a plan need.

namespace sardonyx {

/// Binds a node, unless it needs no kernel. An error names the node.
Instruction make_instruction(const Node& node, const Provider& provider, WeightPacker* packer);

/// Every input must be constant. An error does not name the node.
std::vector<Tensor> run_alone(const Instruction& instruction, const Inference& call, ThreadPool& pool);

/// Every input must be constant, unless only its shape is read.
std::vector<Tensor> evaluate(const Node& node, std::span<const Facts* const> inputs, const Provider& provider,
                             ThreadPool& pool);

}  // namespace sardonyx
