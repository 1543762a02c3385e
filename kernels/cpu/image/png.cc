#include <png.h>

#include <csetjmp>

#include "core/function_ref.h"
#include "kernels/cpu/image/byte_stream.h"
#include "kernels/cpu/image/codec_library.h"
#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

// libpng's simplified interface would correct gamma, and so give other numbers than the file holds.
struct LibPng {
    CodecLibrary library{"libpng16.so.16", "libpng16-16"};
    decltype(&png_create_read_struct) create = library.find("png_create_read_struct");
    decltype(&png_create_info_struct) create_info = library.find("png_create_info_struct");
    decltype(&png_destroy_read_struct) destroy = library.find("png_destroy_read_struct");
    decltype(&png_set_read_fn) set_source = library.find("png_set_read_fn");
    decltype(&png_get_io_ptr) source = library.find("png_get_io_ptr");
    decltype(&png_read_info) read_info = library.find("png_read_info");
    decltype(&png_set_expand) expand = library.find("png_set_expand");
    decltype(&png_set_swap) little_endian = library.find("png_set_swap");
    decltype(&png_set_strip_alpha) strip_alpha = library.find("png_set_strip_alpha");
    decltype(&png_set_gray_to_rgb) gray_to_rgb = library.find("png_set_gray_to_rgb");
    decltype(&png_set_interlace_handling) count_passes = library.find("png_set_interlace_handling");
    decltype(&png_read_update_info) update_info = library.find("png_read_update_info");
    decltype(&png_get_image_width) width = library.find("png_get_image_width");
    decltype(&png_get_image_height) height = library.find("png_get_image_height");
    decltype(&png_get_channels) channels = library.find("png_get_channels");
    decltype(&png_get_bit_depth) depth = library.find("png_get_bit_depth");
    decltype(&png_get_rowbytes) row_size = library.find("png_get_rowbytes");
    decltype(&png_read_row) read_row = library.find("png_read_row");
};

const LibPng& lib_png() {
    static const LibPng library;
    return library;
}

class PngReader {
public:
    explicit PngReader(EncodedImage file) : stream_{file} {}
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { api_.destroy(&png_, &info_, nullptr); }

    DecodedImage decode(Alpha alpha) {
        png_ = api_.create(PNG_LIBPNG_VER_STRING, nullptr, stop, [](png_structp, const char*) {});
        info_ = api_.create_info(png_);
        if (info_ == nullptr) {
            return std::nullopt;
        }
        api_.set_source(png_, this, read);
        if (!attempt([&] { read_header(alpha); })) {
            return std::nullopt;
        }
        DecodedImage image = allocate_image(api_.height(png_, info_), api_.width(png_, info_),
                                            api_.channels(png_, info_) == 4, (1 << api_.depth(png_, info_)) - 1);
        const size_t row_size = api_.row_size(png_, info_);
        if (!image || row_size * image->height() != image->samples.byte_size()) {
            return std::nullopt;
        }
        const std::span bytes(static_cast<uint8_t*>(image->samples.mutable_data()), image->samples.byte_size());
        return attempt([&] { read_rows(bytes, row_size); }) ? image : std::nullopt;
    }

private:
    /// libpng reports an error by jumping out of `calls`, so nothing in them may have a destructor.
    bool attempt(FunctionRef<void()> calls) {
        if (setjmp(on_error_) != 0) {
            return false;
        }
        calls();
        return true;
    }

    /// Returning leaves an error to libpng, which has its own handler until `set_source`.
    static void stop(png_structp png, const char* /*message*/) {
        if (auto* reader = static_cast<PngReader*>(lib_png().source(png))) {
            std::longjmp(reader->on_error_, 1);
        }
    }

    static void read(png_structp png, png_bytep destination, size_t size) {
        if (static_cast<PngReader*>(lib_png().source(png))->stream_.read(destination, size) != size) {
            stop(png, "the file is cut short");
        }
    }

    void read_header(Alpha alpha) {
        api_.read_info(png_, info_);
        api_.expand(png_);
        api_.little_endian(png_);
        if (alpha == Alpha::kDrop) {
            api_.strip_alpha(png_);
        }
        api_.gray_to_rgb(png_);
        passes_ = api_.count_passes(png_);
        api_.update_info(png_, info_);
    }

    void read_rows(std::span<uint8_t> bytes, size_t row_size) {
        for (int pass = 0; pass < passes_; ++pass) {
            for (size_t start = 0; start < bytes.size(); start += row_size) {
                api_.read_row(png_, &bytes[start], nullptr);
                checkpoint(static_cast<int64_t>(row_size) * kCyclesPerSample);
            }
        }
    }

    const LibPng& api_ = lib_png();
    ByteStream stream_;
    png_structp png_ = nullptr;
    png_infop info_ = nullptr;
    int passes_ = 1;
    std::jmp_buf on_error_{};
};

}  // namespace

DecodedImage decode_png(EncodedImage file, Alpha alpha) {
    return PngReader(file).decode(alpha);
}

}  // namespace sardonyx::cpu
