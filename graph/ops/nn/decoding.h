#pragma once

#include "graph/fields.h"
#include "kernels/common/rope_shape.h"

namespace sardonyx {

inline auto fields_of(const RopeParameters& rope) {
    return fields({{"token_axis", rope.token_axis}, {"interleaved", rope.interleaved}, {"width", rope.width}});
}

struct SlideCacheParameters {
    int64_t window = 1;
};

inline auto fields_of(const SlideCacheParameters& slide) {
    return fields({{"window", slide.window}});
}

struct LinearAttentionParameters {
    std::optional<float> scale;  ///< By default, one over the root of a key's size.
};

inline auto fields_of(const LinearAttentionParameters& attention) {
    return fields({{"scale", attention.scale}});
}

}  // namespace sardonyx
