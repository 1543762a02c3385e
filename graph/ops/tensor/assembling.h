#pragma once

#include <optional>

#include "graph/inference.h"
#include "kernels/common/pad_mode.h"

namespace sardonyx {

constexpr auto names_of(PadMode /*mode*/) {
    return names({"constant", "edge", "reflect", "wrap"});
}

struct PadParameters {
    PadMode mode = PadMode::kConstant;
};

inline auto fields_of(const PadParameters& pad) {
    return fields({{"mode", pad.mode}});
}

struct TriluParameters {
    bool upper = true;
};

inline auto fields_of(const TriluParameters& triangle) {
    return fields({{"upper", triangle.upper}});
}

/// What a Pad adds to each axis. A negative amount removes elements.
struct Padding {
    Shape before;
    Shape after;
};

/// Nothing if the amounts or their axes are unknown.
std::optional<Padding> padding_of(const Inference& call);

}  // namespace sardonyx
