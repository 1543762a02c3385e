#include <gif_lib.h>

#include <array>
#include <memory>
#include <vector>

#include "kernels/cpu/image/byte_stream.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

// `DGifSlurp` would decode every frame of an animation.
struct GifLib {
    CodecLibrary library{"libgif.so.7", "libgif7"};
    decltype(&DGifOpen) open = library.find("DGifOpen");
    decltype(&DGifCloseFile) close = library.find("DGifCloseFile");
    decltype(&DGifGetRecordType) next_record = library.find("DGifGetRecordType");
    decltype(&DGifGetExtension) first_block = library.find("DGifGetExtension");
    decltype(&DGifGetExtensionNext) next_block = library.find("DGifGetExtensionNext");
    decltype(&DGifExtensionToGCB) parse_control = library.find("DGifExtensionToGCB");
    decltype(&DGifGetImageDesc) read_frame_header = library.find("DGifGetImageDesc");
    decltype(&DGifGetLine) read_row = library.find("DGifGetLine");
};

/// Reads the extensions before the next frame. Nothing if no frame follows.
std::optional<GraphicsControlBlock> seek_frame(const GifLib& api, GifFileType* gif) {
    GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
    GifRecordType record = UNDEFINED_RECORD_TYPE;
    while (api.next_record(gif, &record) == GIF_OK && record == EXTENSION_RECORD_TYPE) {
        int kind = 0;
        GifByteType* block = nullptr;
        int status = api.first_block(gif, &kind, &block);
        if (status == GIF_OK && block != nullptr && kind == GRAPHICS_EXT_FUNC_CODE) {
            api.parse_control(block[0], block + 1, &control);
        }
        while (status == GIF_OK && block != nullptr) {
            status = api.next_block(gif, &block);
        }
    }
    return record == IMAGE_DESC_RECORD_TYPE ? std::optional(control) : std::nullopt;
}

std::vector<int> rows_in_stored_order(const GifImageDesc& frame) {
    using Passes = std::vector<std::array<int, 2>>;
    std::vector<int> rows;
    for (const auto [first, step] : frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
        for (int row = first; row < frame.Height; row += step) {
            rows.push_back(frame.Top + row);
        }
    }
    return rows;
}

}  // namespace

DecodedImage decode_gif(EncodedImage file) {
    static const GifLib api;
    const auto read = [](GifFileType* gif, GifByteType* destination, int size) {
        return static_cast<int>(static_cast<ByteStream*>(gif->UserData)->read(destination, size));
    };
    const auto close = [](GifFileType* gif) { api.close(gif, nullptr); };
    ByteStream stream{file};
    const std::unique_ptr<GifFileType, decltype(close)> gif(api.open(&stream, read, nullptr), close);
    const std::optional<GraphicsControlBlock> control = gif ? seek_frame(api, gif.get()) : std::nullopt;
    if (!control || api.read_frame_header(gif.get()) != GIF_OK) {
        return std::nullopt;
    }
    const GifImageDesc& frame = gif->Image;
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif->SColorMap;
    const int64_t width = std::max(gif->SWidth, frame.Left + frame.Width);
    DecodedImage image = allocate_image(std::max(gif->SHeight, frame.Top + frame.Height), width, /*has_alpha=*/true);
    if (!image || palette == nullptr || frame.Width <= 0) {
        return std::nullopt;
    }
    const std::span<uint8_t> rgba = image->samples.mutable_values<uint8_t>();
    std::vector<GifPixelType> indices(frame.Width);
    for (const int row : rows_in_stored_order(frame)) {
        if (api.read_row(gif.get(), indices.data(), frame.Width) != GIF_OK) {
            return std::nullopt;
        }
        uint8_t* sample = &rgba[4 * (row * width + frame.Left)];
        for (const int index : indices) {
            const GifColorType color = index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
            *sample++ = color.Red;
            *sample++ = color.Green;
            *sample++ = color.Blue;
            *sample++ = index == control->TransparentColor ? 0 : 255;
        }
    }
    image->has_more_frames = seek_frame(api, gif.get()).has_value();
    return image;
}

}  // namespace sardonyx::cpu
