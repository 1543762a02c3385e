#pragma once

#include <cstdint>

namespace sardonyx {

enum class PixelFormat : std::uint8_t { kRgb, kBgr, kGrayscale };

}  // namespace sardonyx
