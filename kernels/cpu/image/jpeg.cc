#include <turbojpeg.h>

#include <memory>
#include <vector>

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

    /// Many good photographs draw a warning for stray bytes between their segments. Other warnings mean lost pixels.
    bool succeeded(int status, tjhandle decoder) const {
        return status == 0 || (error_code(decoder) == TJERR_WARNING &&
                               std::string_view(error_text(decoder)).find("extraneous") != std::string_view::npos);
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
    const int status =
        jpeg.read_header(decoder.get(), file.data(), file.size(), &width, &height, &subsampling, &colors);
    DecodedImage image = jpeg.succeeded(status, decoder.get()) ? allocate_image(height, width) : std::nullopt;
    if (!image) {
        return std::nullopt;
    }
    const auto decompress = [&](uint8_t* pixels, TJPF format) {
        return jpeg.succeeded(jpeg.decompress(decoder.get(), file.data(), file.size(), pixels, width, 0, height, format,
                                              TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS),
                              decoder.get());
    };
    const std::span<uint8_t> rgb = image->mutable_values<uint8_t>();
    if (colors != TJCS_CMYK && colors != TJCS_YCCK) {
        return decompress(rgb.data(), TJPF_RGB) ? image : std::nullopt;
    }

    // JPEG files store inks inverted, so that each is the share of light that it lets through.
    std::vector<uint8_t> inks(rgb.size() / 3 * 4);
    if (!decompress(inks.data(), TJPF_CMYK)) {
        return std::nullopt;
    }
    for (size_t index = 0; index < rgb.size(); ++index) {
        const uint8_t* pixel = &inks[index / 3 * 4];
        rgb[index] = to_byte_range(pixel[index % 3] * pixel[3], 255 * 255);
    }
    return image;
}

}  // namespace sardonyx::cpu
