#pragma once

#include "graph/parameters.h"
#include "kernels/common/narrow_rounding.h"

namespace sardonyx {

constexpr auto names_of(NarrowRounding::Direction /*direction*/) {
    return names({"up", "down", "nearest"});
}

inline auto fields_of(const NarrowRounding& rounding) {
    return fields({{"saturate", rounding.saturate}, {"direction", rounding.direction}});
}

/// Of every kind of cast.
struct CastParameters {
    ElementType to = ElementType::kUndefined;
    NarrowRounding rounding;  ///< Only for NarrowCast.
};

inline auto fields_of(const CastParameters& cast) {
    return fields({{"to", cast.to}, {"rounding", cast.rounding}});
}

}  // namespace sardonyx
