#pragma once

#include "graph/builder.h"

namespace sardonyx {

/// Casts between any two types, where `Builder::cast` takes only the computable ones. `rounding` may hold the
/// attributes `saturate` and `round_mode`.
Edge* cast_any(Edge* edge, ElementType type, Builder& builder, const Attributes& rounding = {});

}  // namespace sardonyx
