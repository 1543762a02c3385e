#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/threading/checkpoint.h"
#include "kernels/cpu/image/image.h"

// A decoder for each image format. Each takes a file that starts with the format's signature, and gives its first
// frame.

namespace sardonyx::cpu {

using EncodedImage = std::span<const uint8_t>;

/// Nothing if the file is damaged.
using DecodedImage = std::optional<Image>;

/// With `kKeep`, an image has a fourth channel if its file can hold transparency.
enum class Alpha : std::uint8_t { kDrop, kKeep };

/// A few bytes of header can claim any size.
inline constexpr int64_t kMostImagePixels = int64_t{1} << 28;

/// Roughly, for checkpoints.
inline constexpr int64_t kCyclesPerSample = 8;

inline bool is_plausible_size(int64_t height, int64_t width) {
    return height > 0 && width > 0 && height <= kMostImagePixels / width;
}

/// A black image of the narrowest samples that reach `brightest`, or nothing if the size is not plausible.
inline DecodedImage allocate_image(int64_t height, int64_t width, bool has_alpha = false, int64_t brightest = 255) {
    if (!is_plausible_size(height, width)) {
        return std::nullopt;
    }
    const ElementType type = brightest > 255 ? ElementType::kUInt16 : ElementType::kUInt8;
    return Image{Tensor(type, {height, width, has_alpha ? 4 : 3}), brightest};
}

/// Stretches a sample that goes up to `brightest`, which is positive, so that it goes up to `wanted`.
inline int64_t rescale(int64_t sample, int64_t brightest, int64_t wanted) {
    return (sample * wanted + brightest / 2) / brightest;
}

inline uint8_t to_byte_range(int64_t sample, int64_t brightest) {
    return static_cast<uint8_t>(rescale(sample, brightest, 255));
}

DecodedImage decode_bmp(EncodedImage file, Alpha alpha);
DecodedImage decode_gif(EncodedImage file);
DecodedImage decode_jpeg(EncodedImage file);
DecodedImage decode_jpeg2000(EncodedImage file, Alpha alpha);
DecodedImage decode_png(EncodedImage file, Alpha alpha);
DecodedImage decode_pnm(EncodedImage file);
DecodedImage decode_webp(EncodedImage file, Alpha alpha);

/// The result is upright, because a TIFF's orientation is part of how its pixels are stored.
DecodedImage decode_tiff(EncodedImage file, Alpha alpha);

}  // namespace sardonyx::cpu
