#pragma once

#include <optional>

#include "graph/parameters.h"

namespace sardonyx {

struct KeyParameters {
    Tensor keys;             ///< A vector.
    bool must_find = false;  ///< For FindNumbers and FindStrings.
};

inline auto fields_of(const KeyParameters& lookup) {
    return fields({{"keys", lookup.keys}, {"must_find", lookup.must_find}});
}

struct CastMapParameters {
    ElementType to = ElementType::kFloat32;

    /// With a length, each key is a column and those beyond it are dropped. Otherwise the values follow in key order.
    std::optional<int64_t> length;
};

inline auto fields_of(const CastMapParameters& cast) {
    return fields({{"to", cast.to}, {"length", cast.length}});
}

}  // namespace sardonyx
