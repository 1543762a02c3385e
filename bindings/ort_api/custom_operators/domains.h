#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sardonyx/custom_operator.h"

namespace sardonyx::ort {

/// The ABI's named set of operators.
struct CustomDomain;

/// Their operators as the engine's own kind. The client keeps what it added for as long as those are used.
std::vector<std::shared_ptr<const CustomOperator>> operators_of(std::span<const CustomDomain* const> domains);

}  // namespace sardonyx::ort
