#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sardonyx/tensor.h"

// A decoder for each image format. Each takes a file that starts with the format's signature.

namespace sardonyx::cpu {

using EncodedImage = std::span<const uint8_t>;

/// Rows of RGB pixels from the top down, or nothing if the file is damaged.
using DecodedImage = std::optional<Tensor>;

/// A few bytes of header can claim any size.
inline constexpr int64_t kMostImagePixels = int64_t{1} << 28;

/// A black image, or nothing if the size is not plausible.
inline DecodedImage allocate_image(int64_t height, int64_t width) {
    if (height <= 0 || width <= 0 || height > kMostImagePixels / width) {
        return std::nullopt;
    }
    return Tensor(ElementType::kUInt8, {height, width, 3});
}

/// Stretches a sample that goes up to `brightest`, which is positive, over the range of a byte.
inline uint8_t to_byte_range(int64_t sample, int64_t brightest) {
    return static_cast<uint8_t>((sample * 255 + brightest / 2) / brightest);
}

DecodedImage decode_bmp(EncodedImage file);
DecodedImage decode_jpeg(EncodedImage file);
DecodedImage decode_jpeg2000(EncodedImage file);
DecodedImage decode_png(EncodedImage file);
DecodedImage decode_pnm(EncodedImage file);
DecodedImage decode_tiff(EncodedImage file);
DecodedImage decode_webp(EncodedImage file);

}  // namespace sardonyx::cpu
