#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "kernels/common/functions.h"

// The operators that are a function of one element. The parameters of such a node are its `UnaryFunction`, and one
// without any has the function's defaults.

namespace sardonyx {

/// Clip is not among them, because its bounds are inputs.
std::vector<std::string_view> unary_operators();

/// Of a node of those operators, or of a Clip that float32 can compute between constant bounds.
std::optional<UnaryFunction> unary_function(const Node& node);

/// Of one of those operators.
UnaryFunction default_unary_function(std::string_view op);

/// The name of the operator that computes it.
std::string to_string(UnaryKind kind);

inline auto fields_of(const UnaryFunction& function) {
    return fields({{"function", function.kind}, {"alpha", function.alpha}, {"beta", function.beta}});
}

}  // namespace sardonyx
