#include <tiffio.h>

#include <cstdio>
#include <memory>
#include <vector>

#include "kernels/cpu/image/byte_stream.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

struct LibTiff {
    CodecLibrary library{"libtiff.so.6", "libtiff6"};
    decltype(&TIFFOpenOptionsAlloc) create_options = library.find("TIFFOpenOptionsAlloc");
    decltype(&TIFFOpenOptionsFree) destroy_options = library.find("TIFFOpenOptionsFree");
    decltype(&TIFFOpenOptionsSetErrorHandlerExtR) on_error = library.find("TIFFOpenOptionsSetErrorHandlerExtR");
    decltype(&TIFFOpenOptionsSetWarningHandlerExtR) on_warning = library.find("TIFFOpenOptionsSetWarningHandlerExtR");
    decltype(&TIFFOpenOptionsSetMaxSingleMemAlloc) limit_memory = library.find("TIFFOpenOptionsSetMaxSingleMemAlloc");
    decltype(&TIFFClientOpenExt) open = library.find("TIFFClientOpenExt");
    decltype(&TIFFClose) close = library.find("TIFFClose");
    decltype(&TIFFGetField) get_field = library.find("TIFFGetField");
    decltype(&TIFFSetField) set_field = library.find("TIFFSetField");
    decltype(&TIFFReadRGBAImageOriented) read_rgba = library.find("TIFFReadRGBAImageOriented");
};

tmsize_t read_tiff_bytes(thandle_t stream, void* destination, tmsize_t size) {
    return static_cast<tmsize_t>(static_cast<ByteStream*>(stream)->read(destination, size));
}

toff_t tiff_file_size(thandle_t stream) {
    return static_cast<ByteStream*>(stream)->bytes.size();
}

toff_t seek_in_tiff(thandle_t stream, toff_t offset, int origin) {
    uint64_t& position = static_cast<ByteStream*>(stream)->position;
    if (origin != SEEK_CUR) {
        position = origin == SEEK_END ? tiff_file_size(stream) : 0;
    }
    return position += offset;
}

TIFF* open_tiff(const LibTiff& api, ByteStream& stream) {
    const std::unique_ptr<TIFFOpenOptions, decltype(api.destroy_options)> options(api.create_options(),
                                                                                  api.destroy_options);
    if (!options) {
        return nullptr;
    }
    const auto stay_silent = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
    api.on_error(options.get(), stay_silent, nullptr);
    api.on_warning(options.get(), stay_silent, nullptr);
    api.limit_memory(options.get(), 4 * kMostImagePixels);
    const auto refuse_write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
    const auto close_nothing = [](thandle_t) { return 0; };
    return api.open("image", "r", &stream, read_tiff_bytes, refuse_write, seek_in_tiff, close_nothing, tiff_file_size,
                    nullptr, nullptr, options.get());
}

/// libtiff multiplies colours by their alpha, unless it believes that done already.
void keep_colors_under_alpha(const LibTiff& api, TIFF* tiff) {
    uint16_t count = 0;
    const uint16_t* kinds = nullptr;
    if (api.get_field(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count == 1) {
        uint16_t kind = EXTRASAMPLE_ASSOCALPHA;
        api.set_field(tiff, TIFFTAG_EXTRASAMPLES, 1, &kind);
    }
}

}  // namespace

DecodedImage decode_tiff(EncodedImage file) {
    static const LibTiff api;
    ByteStream stream{file};
    const std::unique_ptr<TIFF, decltype(api.close)> tiff(open_tiff(api, stream), api.close);
    if (!tiff) {
        return std::nullopt;
    }
    uint32_t width = 0;
    uint32_t height = 0;
    api.get_field(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
    api.get_field(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
    DecodedImage image = allocate_image(height, width);
    if (!image) {
        return std::nullopt;
    }
    keep_colors_under_alpha(api, tiff.get());
    std::vector<uint32_t> pixels(size_t{width} * height);
    if (api.read_rgba(tiff.get(), width, height, pixels.data(), ORIENTATION_TOPLEFT, /*stop on error*/ 1) == 0) {
        return std::nullopt;
    }
    uint8_t* sample = image->mutable_values<uint8_t>().data();
    for (const uint32_t pixel : pixels) {
        *sample++ = TIFFGetR(pixel);
        *sample++ = TIFFGetG(pixel);
        *sample++ = TIFFGetB(pixel);
    }
    return image;
}

}  // namespace sardonyx::cpu
