#include <turbojpeg.h>

#include <cstring>
#include <memory>

#include "core/memory/memory_account.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

struct TurboJpeg {
    CodecLibrary library{"libturbojpeg.so.0", "libturbojpeg0"};
    decltype(&tjInitDecompress) create = library.find("tjInitDecompress");
    decltype(&tjDestroy) destroy = library.find("tjDestroy");
    decltype(&tjDecompressHeader3) read_header = library.find("tjDecompressHeader3");
    decltype(&tjDecompress2) decompress = library.find("tjDecompress2");
    decltype(&tjGetErrorCode) error_code = library.find("tjGetErrorCode");
    decltype(&tjGetErrorStr2) error_text = library.find("tjGetErrorStr2");

    /// Many good photographs draw a warning for stray bytes between their segments, or for a field that the decoder
    /// does not need. Other warnings mean lost pixels.
    bool succeeded(int status, tjhandle decoder) const {
        const auto is_in_warning = [&](std::string_view words) {
            return error_code(decoder) == TJERR_WARNING &&
                   std::string_view(error_text(decoder)).find(words) != std::string_view::npos;
        };
        return status == 0 || is_in_warning("extraneous") || is_in_warning("Invalid SOS parameters") ||
               is_in_warning("JFIF revision");
    }
};

}  // namespace

DecodedImage decode_jpeg(EncodedImage file) {
    static const TurboJpeg jpeg;
    const std::unique_ptr<void, decltype(jpeg.destroy)> decoder(jpeg.create(), jpeg.destroy);
    int width = 0;
    int height = 0;
    int subsampling = 0;
    int colors = 0;
    if (!decoder) {
        return std::nullopt;
    }
    // This fails for a subsampling that it has no name for, but gives the size, and decompressing works.
    jpeg.read_header(decoder.get(), file.data(), file.size(), &width, &height, &subsampling, &colors);
    DecodedImage image = allocate_image(height, width);
    if (!image) {
        return std::nullopt;
    }
    // For a progressive file, the library keeps every coefficient in two bytes.
    const bool may_be_progressive = memmem(file.data(), file.size(), "\xFF\xC2", 2) != nullptr;
    const MemoryCharge coefficients(may_be_progressive ? 2 * image->samples.byte_size() : 0, "a JPEG's coefficients");
    const auto decompress = [&](uint8_t* pixels, TJPF format) {
        return jpeg.succeeded(jpeg.decompress(decoder.get(), file.data(), file.size(), pixels, width, 0, height, format,
                                              TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS),
                              decoder.get());
    };
    const std::span<uint8_t> rgb = image->samples.mutable_values<uint8_t>();
    if (colors != TJCS_CMYK && colors != TJCS_YCCK) {
        return decompress(rgb.data(), TJPF_RGB) ? image : std::nullopt;
    }

    // JPEG files store inks inverted, so that each is the share of light that it lets through.
    Tensor cmyk(ElementType::kUInt8, {height, width, 4});
    const std::span<uint8_t> inks = cmyk.mutable_values<uint8_t>();
    if (!decompress(inks.data(), TJPF_CMYK)) {
        return std::nullopt;
    }
    stoppable_for(std::ssize(rgb), kCyclesPerSample, [&](int64_t index) {
        const uint8_t* pixel = &inks[index / 3 * 4];
        rgb[index] = to_byte_range(pixel[index % 3] * pixel[3], 255 * 255);
    });
    return image;
}

}  // namespace sardonyx::cpu
