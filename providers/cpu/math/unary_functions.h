#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "kernels/common/functions.h"

namespace sardonyx::cpu {

/// The operators that are a function of one element.
std::vector<std::string_view> unary_operators();

/// The function of one of those operators, or of a Clip whose bounds are the attributes `min` and `max`.
std::optional<UnaryFunction> unary_function(std::string_view op, const Attributes& attributes);

/// The activation of a FusedConv or a FusedMatMul, which may be the identity.
UnaryFunction fused_activation(const Attributes& attributes, const std::string& prefix = "");

}  // namespace sardonyx::cpu
