#pragma once

#include "graph/attributes.h"
#include "kernels/common/key_window.h"

// The window of a PositionMask, to and from its attributes.

namespace sardonyx {

inline Attributes attributes_of(const KeyWindow& window) {
    return {{"behind", window.behind}, {"ahead", window.ahead}, {"last_sees_all", window.last_sees_all ? 1 : 0}};
}

inline KeyWindow key_window_of(const Attributes& attributes) {
    return {attributes.integer("behind"), attributes.integer("ahead"), attributes.flag("last_sees_all")};
}

}  // namespace sardonyx
