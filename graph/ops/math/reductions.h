#pragma once

#include <optional>

#include "graph/inference.h"
#include "graph/ops/axes.h"

namespace sardonyx {

/// The axes that a Reduce operator combines, or nothing if they are unknown.
std::optional<AxisSet> reduced_axes(const Inference& call);

}  // namespace sardonyx
