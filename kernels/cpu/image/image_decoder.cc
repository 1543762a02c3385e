#include "kernels/cpu/image/image_decoder.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "kernels/cpu/image/codecs.h"
#include "kernels/cpu/image/orientation.h"

namespace sardonyx::cpu {
namespace {

std::string_view as_text(EncodedImage file) {
    return {reinterpret_cast<const char*>(file.data()), file.size()};
}

/// The formats that ONNX names.
DecodedImage decode_by_signature(EncodedImage file, Alpha alpha) {
    using namespace std::string_view_literals;
    const std::string_view bytes = as_text(file);
    if (bytes.starts_with("\xFF\xD8\xFF")) {
        return decode_jpeg(file);
    }
    if (bytes.starts_with("\x89PNG")) {
        return decode_png(file, alpha);
    }
    if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") {
        return decode_webp(file, alpha);
    }
    if (bytes.starts_with("\0\0\0\x0CjP  "sv) || bytes.starts_with("\xFF\x4F\xFF\x51")) {
        return decode_jpeg2000(file, alpha);
    }
    for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
        if (bytes.starts_with(signature)) {
            return decode_tiff(file, alpha);
        }
    }
    if (bytes.starts_with("BM")) {
        return decode_bmp(file, alpha);
    }
    return bytes.starts_with('P') ? decode_pnm(file) : std::nullopt;
}

/// Measurements have no full scale, so they are clipped, as in ONNX's reference.
Tensor to_bytes(Image image) {
    if (image.brightest == 255) {
        return image.samples;
    }
    Tensor bytes = Tensor::uninitialized(ElementType::kUInt8, image.samples.shape());
    image.visit([&]<typename Sample>(std::span<Sample> samples) {
        uint8_t* const target = bytes.mutable_values<uint8_t>().data();
        stoppable_for(std::ssize(samples), kCyclesPerSample, [&](int64_t index) {
            if constexpr (std::is_integral_v<Sample>) {
                target[index] = to_byte_range(samples[index], image.brightest);
            } else {
                target[index] = static_cast<uint8_t>(samples[index] > 0 ? std::min(samples[index], 255.0F) : 0);
            }
        });
    });
    return bytes;
}

/// The luma of ITU-R BT.601, in 16-bit fixed point.
Tensor to_grayscale(const Tensor& rgb) {
    Tensor gray = Tensor::uninitialized(ElementType::kUInt8, {rgb.shape()[0], rgb.shape()[1], 1});
    const uint8_t* const samples = rgb.values<uint8_t>().data();
    const std::span<uint8_t> lumas = gray.mutable_values<uint8_t>();
    stoppable_for(std::ssize(lumas), kCyclesPerSample, [&](int64_t index) {
        const uint8_t* pixel = samples + 3 * index;
        lumas[index] = static_cast<uint8_t>((19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16);
    });
    return gray;
}

}  // namespace

Tensor decode_image(std::span<const uint8_t> file, PixelFormat format) {
    const DecodedImage decoded = decode_by_signature(file, Alpha::kDrop);
    checkpoint(kCyclesPerCheck);  // A decoder that was stopped takes its file for a damaged one.
    Tensor image = decoded ? to_bytes(*decoded) : Tensor(ElementType::kUInt8, {0, 0, 3});
    if (format == PixelFormat::kBgr) {
        const std::span<uint8_t> samples = image.mutable_values<uint8_t>();
        stoppable_for(std::ssize(samples) / 3, kCyclesPerSample,
                      [&](int64_t pixel) { std::swap(samples[3 * pixel], samples[3 * pixel + 2]); });
    }
    return format == PixelFormat::kGrayscale ? to_grayscale(image) : image;
}

std::optional<Image> decode_picture(std::span<const uint8_t> file) {
    DecodedImage image = as_text(file).starts_with("GIF8") ? decode_gif(file) : decode_by_signature(file, Alpha::kKeep);
    if (image) {
        turn_upright(*image, exif_orientation(as_text(file)));
    }
    return image;
}

}  // namespace sardonyx::cpu
