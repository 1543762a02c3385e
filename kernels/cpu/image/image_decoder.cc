#include "kernels/cpu/image/image_decoder.h"

#include <string_view>
#include <utility>

#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

DecodedImage decode_by_signature(EncodedImage file) {
    using namespace std::string_view_literals;
    const std::string_view bytes(reinterpret_cast<const char*>(file.data()), file.size());
    if (bytes.starts_with("\xFF\xD8\xFF")) {
        return decode_jpeg(file);
    }
    if (bytes.starts_with("\x89PNG")) {
        return decode_png(file);
    }
    if (bytes.starts_with("RIFF") && bytes.size() >= 12 && bytes.substr(8, 4) == "WEBP") {
        return decode_webp(file);
    }
    if (bytes.starts_with("\0\0\0\x0CjP  "sv) || bytes.starts_with("\xFF\x4F\xFF\x51")) {
        return decode_jpeg2000(file);
    }
    for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
        if (bytes.starts_with(signature)) {
            return decode_tiff(file);
        }
    }
    if (bytes.starts_with("BM")) {
        return decode_bmp(file);
    }
    return bytes.starts_with('P') ? decode_pnm(file) : std::nullopt;
}

/// The luma of ITU-R BT.601, in 16-bit fixed point.
Tensor to_grayscale(const Tensor& rgb) {
    Tensor gray = Tensor::uninitialized(ElementType::kUInt8, {rgb.shape()[0], rgb.shape()[1], 1});
    const uint8_t* pixel = rgb.values<uint8_t>().data();
    for (uint8_t& luma : gray.mutable_values<uint8_t>()) {
        luma = static_cast<uint8_t>((19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16);
        pixel += 3;
    }
    return gray;
}

}  // namespace

Tensor decode_image(std::span<const uint8_t> file, PixelFormat format) {
    Tensor image = decode_by_signature(file).value_or(Tensor(ElementType::kUInt8, {0, 0, 3}));
    if (format == PixelFormat::kBgr) {
        const std::span<uint8_t> samples = image.mutable_values<uint8_t>();
        for (size_t red = 0; red < samples.size(); red += 3) {
            std::swap(samples[red], samples[red + 2]);
        }
    }
    return format == PixelFormat::kGrayscale ? to_grayscale(image) : image;
}

}  // namespace sardonyx::cpu
