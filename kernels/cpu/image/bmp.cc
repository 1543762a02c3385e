// Windows bitmaps: with a palette, plain or run-length encoded, and with 16, 24 or 32 bits for each pixel.

#include <array>
#include <bit>
#include <cstdlib>

#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

enum class BmpCompression : std::uint8_t { kNone = 0, kRunsOfBytes = 1, kRunsOfNibbles = 2, kMasks = 3 };

class BmpReader {
public:
    BmpReader(EncodedImage file, Alpha alpha) : file_(file) {
        const int64_t header_size = number_at(14, 4);
        const bool is_oldest = header_size == 12;
        pixels_start_ = number_at(10, 4);
        palette_start_ = 14 + header_size;
        palette_entry_size_ = is_oldest ? 3 : 4;
        width_ = static_cast<int32_t>(is_oldest ? number_at(18, 2) : number_at(18, 4));
        const int64_t height = static_cast<int32_t>(is_oldest ? number_at(20, 2) : number_at(22, 4));
        height_ = std::abs(height);
        is_top_down_ = height < 0;
        bits_ = number_at(is_oldest ? 24 : 28, 2);
        compression_ = static_cast<BmpCompression>(is_oldest ? 0 : number_at(30, 1));
        if (compression_ == BmpCompression::kMasks) {
            masks_ = {number_at(54, 4), number_at(58, 4), number_at(62, 4), header_size >= 56 ? number_at(66, 4) : 0};
        } else if (bits_ == 16) {
            masks_ = {0x7C00, 0x03E0, 0x001F, 0};
        }
        channels_ = alpha == Alpha::kKeep && bits_ > 8 && bits_ != 24 && masks_.back() != 0 ? 4 : 3;
    }

    DecodedImage decode() {
        const bool has_runs = (compression_ == BmpCompression::kRunsOfBytes && bits_ == 8) ||
                              (compression_ == BmpCompression::kRunsOfNibbles && bits_ == 4);
        if (!has_runs && !has_plain_rows()) {
            return std::nullopt;
        }
        DecodedImage image = allocate_image(height_, width_, channels_ == 4);
        if (!image) {
            return std::nullopt;
        }
        samples_ = image->samples.mutable_values<uint8_t>();
        if (has_runs) {
            return read_runs() ? image : std::nullopt;
        }
        for (int64_t row = 0; row < height_; ++row) {
            for (int64_t column = 0; column < width_; ++column) {
                paint(row, column, packed_pixel(pixels_start_ + row * row_size(), column));
            }
        }
        if (channels_ == 4) {
            ignore_unused_alpha();
        }
        return image;
    }

private:
    /// Little-endian. Bytes beyond the file are zero.
    [[nodiscard]] uint32_t number_at(int64_t start, int64_t size) const {
        uint32_t number = 0;
        for (int64_t index = 0; index < size && start + index < std::ssize(file_); ++index) {
            number |= uint32_t{file_[start + index]} << (8 * index);
        }
        return number;
    }

    [[nodiscard]] int64_t row_size() const { return (width_ * bits_ + 31) / 32 * 4; }

    [[nodiscard]] bool has_plain_rows() const {
        const bool is_known_depth = bits_ == 24 || (bits_ <= 32 && std::has_single_bit(static_cast<uint32_t>(bits_)));
        return is_known_depth && (compression_ == BmpCompression::kNone || compression_ == BmpCompression::kMasks) &&
               width_ > 0 && height_ <= (std::ssize(file_) - pixels_start_) / row_size();
    }

    /// Of pixels that share a byte, the first is in its highest bits.
    [[nodiscard]] uint32_t packed_pixel(int64_t start, int64_t index) const {
        const uint32_t bytes = number_at(start + index * bits_ / 8, (bits_ + 7) / 8);
        return bits_ >= 8 ? bytes : (bytes >> (8 - bits_ - index * bits_ % 8)) % (1U << bits_);
    }

    /// A run may overshoot the image.
    void paint(int64_t row, int64_t column, uint32_t pixel) {
        if (row >= height_ || column >= width_) {
            return;
        }
        work_.add(4 * kCyclesPerSample);
        const bool is_indexed = bits_ <= 8;
        const uint32_t color = is_indexed ? number_at(palette_start_ + pixel * palette_entry_size_, 3) : pixel;
        uint8_t* sample = &samples_[channels_ * ((is_top_down_ ? row : height_ - 1 - row) * width_ + column)];
        for (const uint32_t mask : std::span(masks_).first(channels_)) {
            *sample++ = mask != 0 ? to_byte_range(color & mask, mask) : 0;
        }
    }

    /// Most programs leave the fourth byte of every pixel zero, and mean no transparency by it.
    void ignore_unused_alpha() {
        for (size_t index = 3; index < samples_.size(); index += 4) {
            if (samples_[index] != 0) {
                return;
            }
        }
        for (size_t index = 3; index < samples_.size(); index += 4) {
            samples_[index] = 255;
        }
    }

    bool read_runs() {
        enum Escape : std::uint8_t { kEndOfRow = 0, kEndOfImage = 1, kMove = 2 };
        int64_t row = 0;
        int64_t column = 0;
        for (int64_t next = pixels_start_; next + 2 <= std::ssize(file_);) {
            const int64_t repeats = file_[next];
            const int64_t code = file_[next + 1];
            next += 2;
            if (repeats > 0) {
                for (int64_t index = 0; index < repeats; ++index) {
                    paint(row, column++, packed_pixel(next - 1, index % (8 / bits_)));
                }
            } else if (code == kEndOfRow) {
                ++row;
                column = 0;
            } else if (code == kEndOfImage) {
                return true;
            } else if (code == kMove) {
                column += number_at(next, 1);
                row += number_at(next + 1, 1);
                next += 2;
            } else {
                for (int64_t index = 0; index < code; ++index) {
                    paint(row, column++, packed_pixel(next, index));
                }
                next += (code * bits_ + 15) / 16 * 2;
            }
        }
        return row >= height_;
    }

    EncodedImage file_;
    int64_t pixels_start_;
    int64_t palette_start_;
    int64_t palette_entry_size_;
    int64_t width_;
    int64_t height_;
    bool is_top_down_;
    int64_t bits_;
    BmpCompression compression_;
    std::array<uint32_t, 4> masks_{0xFF0000, 0xFF00, 0xFF, 0xFF000000};
    int64_t channels_;
    std::span<uint8_t> samples_;
    CheckpointCounter work_;
};

}  // namespace

DecodedImage decode_bmp(EncodedImage file, Alpha alpha) {
    return BmpReader(file, alpha).decode();
}

}  // namespace sardonyx::cpu
