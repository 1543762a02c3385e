#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "core/memory/memory_account.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

struct LibWebp {
    CodecLibrary library{"libwebp.so.7", "libwebp7"};
    decltype(&WebPGetFeaturesInternal) read_header = library.find("WebPGetFeaturesInternal");
    decltype(&WebPINewRGB) create = library.find("WebPINewRGB");
    decltype(&WebPIDelete) destroy = library.find("WebPIDelete");
    decltype(&WebPIUpdate) decode_up_to = library.find("WebPIUpdate");
};

struct LibWebpDemux {
    CodecLibrary library{"libwebpdemux.so.2", "libwebpdemux2"};
    decltype(&WebPAnimDecoderNewInternal) create = library.find("WebPAnimDecoderNewInternal");
    decltype(&WebPAnimDecoderDelete) destroy = library.find("WebPAnimDecoderDelete");
    decltype(&WebPAnimDecoderGetNext) next_frame = library.find("WebPAnimDecoderGetNext");
    decltype(&WebPAnimDecoderHasMoreFrames) has_more_frames = library.find("WebPAnimDecoderHasMoreFrames");
};

/// A piece at a time, so that a run can stop.
bool read_still(const LibWebp& api, EncodedImage file, Image& image) {
    constexpr size_t kPiece = 1 << 14;
    const std::span<uint8_t> samples = image.samples.mutable_values<uint8_t>();
    const std::unique_ptr<WebPIDecoder, decltype(api.destroy)> decoder(
        api.create(image.channels() == 4 ? MODE_RGBA : MODE_RGB, samples.data(), samples.size(),
                   static_cast<int>(image.channels() * image.width())),
        api.destroy);
    VP8StatusCode status = VP8_STATUS_SUSPENDED;
    for (size_t size = 0; decoder && status == VP8_STATUS_SUSPENDED && size < file.size();) {
        checkpoint(kCyclesPerCheck);
        size = std::min(size + kPiece, file.size());
        status = api.decode_up_to(decoder.get(), file.data(), size);
    }
    return status == VP8_STATUS_OK;
}

bool read_first_frame(EncodedImage file, Image& image) {
    static const LibWebpDemux api;
    const WebPData data{file.data(), file.size()};
    const std::unique_ptr<WebPAnimDecoder, decltype(api.destroy)> decoder(
        api.create(&data, nullptr, WEBP_DEMUX_ABI_VERSION), api.destroy);
    uint8_t* rgba = nullptr;
    int timestamp = 0;
    if (!decoder || api.next_frame(decoder.get(), &rgba, &timestamp) == 0) {
        return false;
    }
    const std::span<uint8_t> samples = image.samples.mutable_values<uint8_t>();
    const int64_t channels = image.channels();
    for (auto next = samples.begin(); next != samples.end(); rgba += 4) {
        next = std::copy_n(rgba, channels, next);
    }
    image.has_more_frames = api.has_more_frames(decoder.get()) != 0;
    return true;
}

}  // namespace

DecodedImage decode_webp(EncodedImage file, Alpha alpha) {
    static const LibWebp webp;
    WebPBitstreamFeatures header{};
    if (webp.read_header(file.data(), file.size(), &header, WEBP_DECODER_ABI_VERSION) != VP8_STATUS_OK) {
        return std::nullopt;
    }
    const bool has_alpha = alpha == Alpha::kKeep && header.has_alpha != 0;
    DecodedImage image = allocate_image(header.height, header.width, has_alpha);
    if (!image) {
        return std::nullopt;
    }
    // Only a plain lossy image goes straight into its rows. An animation also keeps two canvases.
    constexpr int kLossy = 1;
    const size_t copies =
        (header.format == kLossy && header.has_alpha == 0 ? 0 : 1) + (header.has_animation != 0 ? 2 : 0);
    const MemoryCharge canvases(copies * 4 * header.height * header.width, "the canvas of a WebP image");
    const bool is_whole = header.has_animation != 0 ? read_first_frame(file, *image) : read_still(webp, file, *image);
    return is_whole ? image : std::nullopt;
}

}  // namespace sardonyx::cpu
