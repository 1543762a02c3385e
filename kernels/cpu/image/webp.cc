#include <webp/decode.h>

#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

struct LibWebp {
    CodecLibrary library{"libwebp.so.7", "libwebp7"};
    decltype(&WebPGetInfo) read_size = library.find("WebPGetInfo");
    decltype(&WebPDecodeRGBInto) decode = library.find("WebPDecodeRGBInto");
};

}  // namespace

DecodedImage decode_webp(EncodedImage file) {
    static const LibWebp webp;
    int width = 0;
    int height = 0;
    if (webp.read_size(file.data(), file.size(), &width, &height) == 0) {
        return std::nullopt;
    }
    DecodedImage image = allocate_image(height, width);
    if (!image) {
        return std::nullopt;
    }
    const std::span<uint8_t> rgb = image->mutable_values<uint8_t>();
    return webp.decode(file.data(), file.size(), rgb.data(), rgb.size(), 3 * width) != nullptr ? image : std::nullopt;
}

}  // namespace sardonyx::cpu
