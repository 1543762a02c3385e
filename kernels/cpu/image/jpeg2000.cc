#include <openjpeg.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/memory/memory_account.h"
#include "kernels/cpu/image/byte_stream.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

struct OpenJpeg {
    CodecLibrary library{"libopenjp2.so.7", "libopenjp2-7"};
    decltype(&opj_stream_default_create) create_stream = library.find("opj_stream_default_create");
    decltype(&opj_stream_destroy) destroy_stream = library.find("opj_stream_destroy");
    decltype(&opj_stream_set_user_data) set_source = library.find("opj_stream_set_user_data");
    decltype(&opj_stream_set_user_data_length) set_length = library.find("opj_stream_set_user_data_length");
    decltype(&opj_stream_set_read_function) on_read = library.find("opj_stream_set_read_function");
    decltype(&opj_stream_set_skip_function) on_skip = library.find("opj_stream_set_skip_function");
    decltype(&opj_stream_set_seek_function) on_seek = library.find("opj_stream_set_seek_function");
    decltype(&opj_create_decompress) create_codec = library.find("opj_create_decompress");
    decltype(&opj_destroy_codec) destroy_codec = library.find("opj_destroy_codec");
    decltype(&opj_set_default_decoder_parameters) set_defaults = library.find("opj_set_default_decoder_parameters");
    decltype(&opj_setup_decoder) set_up = library.find("opj_setup_decoder");
    decltype(&opj_read_header) read_header = library.find("opj_read_header");
    decltype(&opj_decode) decode = library.find("opj_decode");
    decltype(&opj_image_destroy) destroy_image = library.find("opj_image_destroy");
};

void connect_jpeg2000_stream(const OpenJpeg& api, opj_stream_t* stream, ByteStream& bytes) {
    api.set_source(stream, &bytes, nullptr);
    api.set_length(stream, bytes.bytes.size());
    api.on_read(stream, [](void* destination, OPJ_SIZE_T size, void* source) {
        const size_t count = static_cast<ByteStream*>(source)->read(destination, size);
        return count != 0 ? count : static_cast<OPJ_SIZE_T>(-1);
    });
    api.on_skip(stream, [](OPJ_OFF_T count, void* source) {
        static_cast<ByteStream*>(source)->position += count;
        return count;
    });
    api.on_seek(stream, [](OPJ_OFF_T position, void* source) -> OPJ_BOOL {
        static_cast<ByteStream*>(source)->position = position;
        return OPJ_TRUE;
    });
}

/// Writes one channel of `image`. A component with fewer samples than the image is stretched.
bool copy_component(const opj_image_comp_t& component, Image& image, int64_t channel) {
    if (component.data == nullptr || component.w == 0 || component.h == 0 || component.prec == 0 ||
        component.prec > 31) {
        return false;
    }
    const int64_t brightest = (int64_t{1} << component.prec) - 1;
    const int64_t bias = component.sgnd != 0 ? (brightest + 1) / 2 : 0;
    const int64_t height = image.height();
    const int64_t width = image.width();
    const int64_t channels = image.channels();
    image.visit([&]<typename Sample>(std::span<Sample> target) {
        for (int64_t row = 0; row < height; ++row) {
            checkpoint(width * kCyclesPerSample);
            const OPJ_INT32* samples = component.data + row * component.h / height * component.w;
            for (int64_t column = 0; column < width; ++column) {
                const int64_t sample = std::clamp<int64_t>(samples[column * component.w / width] + bias, 0, brightest);
                target[channels * (row * width + column) + channel] =
                    static_cast<Sample>(rescale(sample, brightest, image.brightest));
            }
        }
    });
    return true;
}

void convert_sycc_to_rgb(Image& image) {
    const auto brightest = static_cast<double>(image.brightest);
    const double neutral = (brightest + 1) / 2;
    const int64_t channels = image.channels();
    image.visit([&]<typename Sample>(std::span<Sample> samples) {
        const auto to_sample = [&](double level) {
            return static_cast<Sample>(std::lround(std::clamp(level, 0.0, brightest)));
        };
        stoppable_for(std::ssize(samples) / channels, channels * kCyclesPerSample, [&](int64_t pixel) {
            const int64_t start = pixel * channels;
            const double luma = samples[start];
            const double blue = samples[start + 1] - neutral;
            const double red = samples[start + 2] - neutral;
            samples[start] = to_sample(luma + 1.402 * red);
            samples[start + 1] = to_sample(luma - 0.344136 * blue - 0.714136 * red);
            samples[start + 2] = to_sample(luma + 1.772 * blue);
        });
    });
}

DecodedImage join_components(const opj_image_t& planes, Alpha alpha) {
    const bool has_color = planes.numcomps >= 3;
    const bool has_alpha = alpha == Alpha::kKeep && planes.numcomps == (has_color ? 4 : 2);
    const int64_t brightest = (int64_t{1} << std::clamp<OPJ_UINT32>(planes.comps[0].prec, 8, 16)) - 1;
    DecodedImage image = allocate_image(planes.y1 - planes.y0, planes.x1 - planes.x0, has_alpha, brightest);
    for (int64_t channel = 0; image && channel < image->channels(); ++channel) {
        if (!copy_component(planes.comps[has_color ? channel : channel / 3], *image, channel)) {
            return std::nullopt;
        }
    }
    if (image && has_color && planes.color_space == OPJ_CLRSPC_SYCC) {
        convert_sycc_to_rgb(*image);
    }
    return image;
}

}  // namespace

DecodedImage decode_jpeg2000(EncodedImage file, Alpha alpha) {
    static const OpenJpeg api;
    const OPJ_CODEC_FORMAT format = file.front() == 0xFF ? OPJ_CODEC_J2K : OPJ_CODEC_JP2;
    ByteStream bytes{file};
    const std::unique_ptr<opj_stream_t, decltype(api.destroy_stream)> stream(api.create_stream(OPJ_STREAM_READ),
                                                                             api.destroy_stream);
    const std::unique_ptr<opj_codec_t, decltype(api.destroy_codec)> codec(api.create_codec(format), api.destroy_codec);
    opj_dparameters_t parameters{};
    api.set_defaults(&parameters);
    if (!stream || !codec || api.set_up(codec.get(), &parameters) == 0) {
        return std::nullopt;
    }
    connect_jpeg2000_stream(api, stream.get(), bytes);

    opj_image_t* header = nullptr;
    const bool has_header = api.read_header(stream.get(), codec.get(), &header) != 0;
    const std::unique_ptr<opj_image_t, decltype(api.destroy_image)> planes(header, api.destroy_image);
    if (!has_header || planes->numcomps == 0 || !is_plausible_size(planes->y1 - planes->y0, planes->x1 - planes->x0)) {
        return std::nullopt;
    }
    const size_t sample_count = size_t{planes->y1 - planes->y0} * (planes->x1 - planes->x0) * planes->numcomps;
    const MemoryCharge components(sample_count * sizeof(OPJ_INT32), "the components of a JPEG 2000 image");
    if (api.decode(codec.get(), stream.get(), planes.get()) == 0 || planes->color_space == OPJ_CLRSPC_CMYK) {
        return std::nullopt;
    }
    return join_components(*planes, alpha);
}

}  // namespace sardonyx::cpu
