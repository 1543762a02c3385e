#pragma once

#include "graph/builder.h"
#include "graph/ops/math/conversions.h"

namespace sardonyx {

/// Casts between any two types, where `Builder::cast` takes only the computable ones.
Edge* cast_any(Edge* edge, ElementType type, Builder& builder, NarrowRounding rounding = {});

}  // namespace sardonyx
