#pragma once

#include <cstdint>
#include <span>

#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

enum class PixelFormat : std::uint8_t { kRgb, kBgr, kGrayscale };

/// A uint8 tensor of height, width and channels, without any alpha channel. It has no pixels if the bytes are not an
/// image that can be decoded. Throws if the system lacks the library for their format.
Tensor decode_image(std::span<const uint8_t> file, PixelFormat format);

}  // namespace sardonyx::cpu
