#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <memory>

#include "kernels/cpu/image/byte_stream.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"
#include "kernels/cpu/image/orientation.h"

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
    decltype(&TIFFIsTiled) is_tiled = library.find("TIFFIsTiled");
    decltype(&TIFFComputeStrip) strip_at = library.find("TIFFComputeStrip");
    decltype(&TIFFComputeTile) tile_at = library.find("TIFFComputeTile");
    decltype(&TIFFReadEncodedStrip) read_strip = library.find("TIFFReadEncodedStrip");
    decltype(&TIFFReadEncodedTile) read_tile = library.find("TIFFReadEncodedTile");
    decltype(&TIFFLastDirectory) is_last_page = library.find("TIFFLastDirectory");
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

class TiffReader {
public:
    TiffReader(const LibTiff& api, TIFF* tiff) : api_(api), tiff_(tiff) {}

    DecodedImage decode(Alpha alpha) {
        if (!is_plausible_size(height_, width_)) {
            return std::nullopt;
        }
        has_alpha_ = alpha == Alpha::kKeep && has_alpha_sample();
        DecodedImage image = read_as_stored();
        if (image) {
            turn_upright(*image, orientation_);
            image->has_more_frames = api_.is_last_page(tiff_) == 0;
        }
        return image;
    }

private:
    /// A strip or a tile, of all of a pixel's samples or of one plane.
    struct Block {
        int64_t top;
        int64_t left;
        int64_t plane;
    };

    template <typename Field>
    [[nodiscard]] Field field(uint32_t tag, Field fallback) const {
        api_.get_field(tiff_, tag, &fallback);
        return fallback;
    }

    [[nodiscard]] std::span<const uint16_t> extra_samples() const {
        uint16_t count = 0;
        const uint16_t* kinds = nullptr;
        api_.get_field(tiff_, TIFFTAG_EXTRASAMPLES, &count, &kinds);
        return {kinds, count};
    }

    [[nodiscard]] bool has_alpha_sample() const {
        return samples_per_pixel_ > colors_ && (photometric_ == PHOTOMETRIC_RGB || !extra_samples().empty());
    }

    DecodedImage read_as_stored() {
        const int bits = field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
        const int format = field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
        if (bits <= 8 || photometric_ > PHOTOMETRIC_RGB) {
            return read_as_bytes();
        }
        if (format == SAMPLEFORMAT_IEEEFP) {
            return bits == 32 ? read_deep<float>() : (bits == 64 ? read_deep<double>() : std::nullopt);
        }
        if (format == SAMPLEFORMAT_INT) {
            return bits == 16 ? read_deep<int16_t>() : (bits == 32 ? read_deep<int32_t>() : std::nullopt);
        }
        return bits == 16 ? read_deep<uint16_t>() : (bits == 32 ? read_deep<uint32_t>() : std::nullopt);
    }

    /// libtiff converts palettes, inks and every other kind of colour, but only to 8 bits.
    DecodedImage read_as_bytes() {
        // It multiplies colours by their alpha, unless it believes that done already.
        if (uint16_t kind = EXTRASAMPLE_ASSOCALPHA; extra_samples().size() == 1) {
            api_.set_field(tiff_, TIFFTAG_EXTRASAMPLES, 1, &kind);
        }
        Tensor packed(ElementType::kUInt32, {height_, width_});
        const std::span<uint32_t> pixels = packed.mutable_values<uint32_t>();
        // Asking for the file's own orientation leaves the rows as they are. libtiff could only mirror them.
        if (api_.read_rgba(tiff_, width_, height_, pixels.data(), orientation_, /*stop on error*/ 1) == 0) {
            return std::nullopt;
        }
        DecodedImage image = allocate_image(height_, width_, has_alpha_);
        uint8_t* sample = image->samples.mutable_values<uint8_t>().data();
        CheckpointCounter work;
        for (const uint32_t pixel : pixels) {
            work.add(kCyclesPerSample);
            *sample++ = TIFFGetR(pixel);
            *sample++ = TIFFGetG(pixel);
            *sample++ = TIFFGetB(pixel);
            if (has_alpha_) {
                *sample++ = TIFFGetA(pixel);
            }
        }
        return image;
    }

    /// Grey or RGB of more than 8 bits. Any but unsigned 16-bit samples are measurements.
    template <typename Stored>
    DecodedImage read_deep() {
        constexpr bool kIsPicture = std::is_same_v<Stored, uint16_t>;
        using Sample = std::conditional_t<kIsPicture, uint16_t, float>;
        if (samples_per_pixel_ < colors_ || !is_plausible_size(block_height_, block_width_ * block_depth_)) {
            return std::nullopt;
        }
        Image image{Tensor(kElementTypeOf<Sample>, {height_, width_, has_alpha_ ? 4 : 3}), kIsPicture ? 65535 : 1};
        Tensor buffer(kElementTypeOf<Stored>, {block_height_, block_width_, block_depth_});
        const int64_t planes = is_planar_ ? colors_ + (has_alpha_ ? 1 : 0) : 1;
        for (Block block{}; block.plane < planes; ++block.plane) {
            for (block.top = 0; block.top < height_; block.top += block_height_) {
                for (block.left = 0; block.left < width_; block.left += block_width_) {
                    if (!read_block(block, buffer)) {
                        return std::nullopt;
                    }
                    place_block(block, buffer.values<Stored>(), image.samples.mutable_values<Sample>());
                }
            }
        }
        return image;
    }

    bool read_block(const Block& block, Tensor& buffer) const {
        const auto size = static_cast<tmsize_t>(buffer.byte_size());
        if (is_tiled_) {
            const uint32_t tile = api_.tile_at(tiff_, block.left, block.top, 0, block.plane);
            return api_.read_tile(tiff_, tile, buffer.mutable_data(), size) > 0;
        }
        return api_.read_strip(tiff_, api_.strip_at(tiff_, block.top, block.plane), buffer.mutable_data(), size) > 0;
    }

    template <typename Stored, typename Sample>
    void place_block(const Block& block, std::span<const Stored> stored, std::span<Sample> samples) const {
        const int64_t channels = has_alpha_ ? 4 : 3;
        for (int64_t channel = 0; channel < channels; ++channel) {
            const int64_t source = (colors_ == 3 ? channel : channel / 3) - block.plane;
            if (source < 0 || source >= block_depth_) {
                continue;
            }
            const bool is_inverted =
                std::is_integral_v<Sample> && photometric_ == PHOTOMETRIC_MINISWHITE && channel < 3;
            for (int64_t row = 0; row < std::min(block_height_, height_ - block.top); ++row) {
                checkpoint(block_width_ * kCyclesPerSample);
                for (int64_t column = 0; column < std::min(block_width_, width_ - block.left); ++column) {
                    const auto sample =
                        static_cast<Sample>(stored[(row * block_width_ + column) * block_depth_ + source]);
                    samples[((block.top + row) * width_ + block.left + column) * channels + channel] =
                        is_inverted ? static_cast<Sample>(std::numeric_limits<Sample>::max() - sample) : sample;
                }
            }
        }
    }

    const LibTiff& api_;
    TIFF* tiff_;
    int64_t height_ = field<uint32_t>(TIFFTAG_IMAGELENGTH, 0);
    int64_t width_ = field<uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
    int orientation_ = field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    int photometric_ = field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    int64_t colors_ = photometric_ == PHOTOMETRIC_RGB ? 3 : 1;
    int64_t samples_per_pixel_ = field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
    bool is_planar_ = field<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    bool is_tiled_ = api_.is_tiled(tiff_) != 0;
    int64_t block_height_ = is_tiled_ ? field<uint32_t>(TIFFTAG_TILELENGTH, 0)
                                      : std::min<int64_t>(field<uint32_t>(TIFFTAG_ROWSPERSTRIP, UINT32_MAX), height_);
    int64_t block_width_ = is_tiled_ ? field<uint32_t>(TIFFTAG_TILEWIDTH, 0) : width_;
    int64_t block_depth_ = is_planar_ ? 1 : samples_per_pixel_;
    bool has_alpha_ = false;
};

}  // namespace

DecodedImage decode_tiff(EncodedImage file, Alpha alpha) {
    static const LibTiff api;
    ByteStream stream{file};
    const std::unique_ptr<TIFF, decltype(api.close)> tiff(open_tiff(api, stream), api.close);
    return tiff ? TiffReader(api, tiff.get()).decode(alpha) : std::nullopt;
}

}  // namespace sardonyx::cpu
