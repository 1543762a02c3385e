#pragma once

#include "graph/parameters.h"
#include "kernels/common/pixel_format.h"

namespace sardonyx {

constexpr auto names_of(PixelFormat /*format*/) {
    return names({"RGB", "BGR", "Grayscale"});
}

struct ImageDecoderParameters {
    PixelFormat format = PixelFormat::kRgb;
};

inline auto fields_of(const ImageDecoderParameters& decoder) {
    return fields({{"format", decoder.format}});
}

}  // namespace sardonyx
