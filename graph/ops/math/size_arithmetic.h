#pragma once

#include <optional>

#include "graph/inference.h"

namespace sardonyx {

/// The elements that an elementwise operator makes of short lists of sizes, as exporters compute shapes with. Without
/// them, a plan has to run the kernel, and then serves only one set of sizes.
std::optional<Dims> computed_elements(const Inference& call);

}  // namespace sardonyx
