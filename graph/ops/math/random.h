#pragma once

#include <optional>

#include "graph/parameters.h"

namespace sardonyx {

struct RandomParameters {
    std::optional<float> seed;  ///< Without one, each session draws other numbers.

    // RandomUniform and RandomNormal.
    ElementType type = ElementType::kFloat32;
    float low = 0;
    float high = 1;
    float mean = 0;
    float scale = 1;

    int64_t samples = 1;  ///< For each row of a Multinomial.
};

inline auto fields_of(const RandomParameters& random) {
    return fields({{"seed", random.seed},
                   {"type", random.type},
                   {"low", random.low},
                   {"high", random.high},
                   {"mean", random.mean},
                   {"scale", random.scale},
                   {"samples", random.samples}});
}

}  // namespace sardonyx
