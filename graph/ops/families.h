#pragma once

#include <vector>

#include "graph/operator.h"

// The tables of definitions that `find_operator` searches, and the type rules that they share.

namespace sardonyx {

std::vector<Operator> elementwise_operators();
std::vector<Operator> shape_operators();
std::vector<Operator> reshaping_operators();
std::vector<Operator> slicing_operators();
std::vector<Operator> assembling_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> normalization_operators();
std::vector<Operator> product_operators();
std::vector<Operator> window_operators();

inline bool is_number(ElementType type) {
    return is_float(type) || is_integer(type);
}

/// Elements that can be copied as plain bytes.
inline bool is_movable(ElementType type) {
    return bit_width(type) >= 8 && bit_width(type) <= 64;
}

template <ElementType kType>
ElementType always(const Attributes& /*attributes*/) {
    return kType;
}

}  // namespace sardonyx
