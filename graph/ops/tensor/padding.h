#pragma once

#include <optional>

#include "graph/inference.h"

namespace sardonyx {

/// What a Pad adds to each axis. A negative amount removes elements.
struct Padding {
    Shape before;
    Shape after;
};

/// Nothing if the amounts or their axes are unknown.
std::optional<Padding> padding_of(const Inference& call);

}  // namespace sardonyx
