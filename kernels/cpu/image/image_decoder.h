#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/common/pixel_format.h"
#include "kernels/cpu/image/image.h"

// Both functions throw if the system lacks the library for a file's format.

namespace sardonyx::cpu {

/// What ONNX's `ImageDecoder` gives: a uint8 tensor of height, width and channels, without any alpha channel. It has no
/// pixels if the bytes are not an image that can be decoded.
Tensor decode_image(std::span<const uint8_t> file, PixelFormat format);

/// The image as a viewer shows it: upright, at its full depth and with its alpha. It may be a GIF too.
std::optional<Image> decode_picture(std::span<const uint8_t> file);

}  // namespace sardonyx::cpu
