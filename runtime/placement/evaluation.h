#pragma once

#include <span>
#include <vector>

#include "providers/provider.h"
#include "runtime/placement/instruction.h"

// Computing one node at once, as constant folding and the arithmetic on shapes in a plan need.

namespace sardonyx {

/// Binds a node, unless it needs no kernel. An error names the node.
Instruction make_instruction(const Node& node, const Provider& provider, WeightPacker* packer);

/// Every input must be constant, unless only its shape is read.
std::vector<Tensor> evaluate(const Instruction& instruction, std::span<const Facts* const> inputs, ThreadPool& pool);

/// For a node of the graph whose inputs are all constants.
std::vector<Tensor> evaluate(const Node& node, const Provider& provider, ThreadPool& pool);

}  // namespace sardonyx
