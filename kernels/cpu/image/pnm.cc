// The portable bitmap, graymap and pixmap formats, as text (P1 to P3) and as bytes (P4 to P6).

#include <algorithm>

#include "kernels/cpu/image/codecs.h"

namespace sardonyx::cpu {
namespace {

/// Each function gives -1 for what the file does not hold.
class PnmScanner {
public:
    explicit PnmScanner(EncodedImage bytes) : rest_(bytes) {}

    [[nodiscard]] int64_t bytes_left() const { return std::ssize(rest_); }

    int64_t byte() {
        if (rest_.empty()) {
            return -1;
        }
        const uint8_t first = rest_.front();
        rest_ = rest_.subspan(1);
        return first;
    }

    int64_t two_bytes() {
        const int64_t high = byte();
        const int64_t low = byte();
        return low < 0 ? -1 : high * 256 + low;
    }

    int64_t decimal(int most_digits = 10) {
        skip_blanks_and_comments();
        int64_t number = -1;
        for (; most_digits > 0 && !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; --most_digits) {
            number = std::max<int64_t>(number, 0) * 10 + (byte() - '0');
        }
        return number;
    }

private:
    void skip_blanks_and_comments() {
        bool in_comment = false;
        while (!rest_.empty() && (in_comment || rest_.front() == '#' || rest_.front() <= ' ')) {
            const int64_t letter = byte();
            in_comment = (in_comment || letter == '#') && letter != '\n' && letter != '\r';
        }
    }

    EncodedImage rest_;
};

/// In a bitmap, one is black.
bool read_pnm_bits(PnmScanner& scanner, bool is_text, Tensor& image) {
    uint8_t* pixel = image.mutable_values<uint8_t>().data();
    int64_t bits = 0;
    for (int64_t row = 0; row < image.shape()[0]; ++row) {
        checkpoint(image.shape()[1] * kCyclesPerSample);
        for (int64_t column = 0; column < image.shape()[1]; ++column) {
            if (is_text || column % 8 == 0) {
                bits = is_text ? scanner.decimal(1) : scanner.byte();
            }
            if (bits < 0) {
                return false;
            }
            const bool is_black = (is_text ? bits : (bits >> (7 - column % 8)) % 2) != 0;
            pixel = std::fill_n(pixel, 3, is_black ? 0 : 255);
        }
    }
    return true;
}

int64_t read_pnm_sample(PnmScanner& scanner, bool is_text, int64_t brightest) {
    if (is_text) {
        return scanner.decimal();
    }
    return brightest > 255 ? scanner.two_bytes() : scanner.byte();
}

}  // namespace

DecodedImage decode_pnm(EncodedImage file) {
    PnmScanner scanner(file.subspan(1));
    const int64_t variant = scanner.byte() - '0';
    const bool is_text = variant <= 3;
    const bool is_bitmap = variant % 3 == 1;
    const int64_t width = scanner.decimal();
    const int64_t height = scanner.decimal();
    const int64_t brightest = is_bitmap ? 1 : scanner.decimal();
    scanner.byte();  // One blank ends the header.
    if (variant < 1 || variant > 6 || brightest < 1 || brightest > 65535 || width < 1 ||
        height > 8 * scanner.bytes_left() / width) {
        return std::nullopt;
    }
    DecodedImage image = allocate_image(height, width, /*has_alpha=*/false, is_bitmap ? 255 : brightest);
    if (!image || is_bitmap) {
        return image && read_pnm_bits(scanner, is_text, image->samples) ? image : std::nullopt;
    }
    const int copies = variant % 3 == 2 ? 3 : 1;
    const bool is_whole = image->visit([&]<typename Sample>(std::span<Sample> rgb) {
        CheckpointCounter work;
        for (auto next = rgb.begin(); next != rgb.end();) {
            work.add(kCyclesPerSample);
            const int64_t sample = read_pnm_sample(scanner, is_text, brightest);
            if (sample < 0 || sample > brightest) {
                return false;
            }
            next = std::fill_n(next, copies, static_cast<Sample>(sample));
        }
        return true;
    });
    return is_whole ? image : std::nullopt;
}

}  // namespace sardonyx::cpu
