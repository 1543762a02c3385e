#pragma once

#include <vector>

#include "graph/operator.h"

// Rules on types that several operator definitions share.

namespace sardonyx {

inline bool is_number(ElementType type) {
    return is_float(type) || is_integer(type);
}

inline bool fits_in_float32(ElementType type) {
    return is_float(type) && bit_width(type) <= 32;
}

inline bool is_any_type(ElementType /*type*/) {
    return true;
}

/// Elements that can be copied as plain bytes.
inline bool is_movable(ElementType type) {
    return bit_width(type) >= 8 && bit_width(type) <= 64;
}

template <ElementType kType>
ElementType always(const Node& /*node*/) {
    return kType;
}

}  // namespace sardonyx
