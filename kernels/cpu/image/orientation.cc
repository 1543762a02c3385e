#include "kernels/cpu/image/orientation.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifMark = "Exif\0\0"sv;

/// As much of the range as there is.
std::string_view slice(std::string_view bytes, size_t start, size_t size = std::string_view::npos) {
    return bytes.substr(std::min(start, bytes.size()), size);
}

size_t unsigned_number(std::string_view bytes, bool is_big_endian = true) {
    size_t number = 0;
    for (size_t index = 0; index < bytes.size(); ++index) {
        number = number << 8 | static_cast<uint8_t>(bytes[is_big_endian ? index : bytes.size() - 1 - index]);
    }
    return number;
}

std::string_view exif_of_jpeg(std::string_view file) {
    constexpr char kMarker = '\xFF';
    constexpr char kStartOfScan = '\xDA';
    constexpr char kApplication1 = '\xE1';
    for (size_t start = 2; start < file.size();) {
        // A marker may come after stray bytes, and after any number of its own first byte.
        const std::string_view segment = slice(file, file.find_first_not_of(kMarker, file.find(kMarker, start)));
        if (segment.empty() || segment.front() == kStartOfScan) {
            break;
        }
        const size_t size = segment.front() == 0 ? 0 : unsigned_number(slice(segment, 1, 2));
        if (const std::string_view data = slice(slice(segment, 1, size), 2);
            segment.front() == kApplication1 && data.starts_with(kExifMark)) {
            return data;
        }
        start = file.size() - segment.size() + 1 + size;
    }
    return {};
}

std::string_view exif_of_png(std::string_view file) {
    for (std::string_view chunk = slice(file, 8); !chunk.empty();) {
        const size_t size = unsigned_number(slice(chunk, 0, 4));
        if (slice(chunk, 4, 4) == "eXIf") {
            return slice(chunk, 8, size);
        }
        chunk = slice(chunk, 12 + size);
    }
    return {};
}

std::string_view exif_of_webp(std::string_view file) {
    for (std::string_view chunk = slice(file, 12); !chunk.empty();) {
        const size_t size = unsigned_number(slice(chunk, 4, 4), /*is_big_endian=*/false);
        if (chunk.starts_with("EXIF")) {
            return slice(chunk, 8, size);
        }
        chunk = slice(chunk, 8 + size + size % 2);
    }
    return {};
}

std::string_view exif_of_jpeg2000(std::string_view box) {
    constexpr std::string_view kKind = "uuidJpgTiffExif->JP2";
    // A size below 8 marks the last box, or one too large for anything but pixels.
    for (size_t size = 0; (size = unsigned_number(slice(box, 0, 4))) >= 8; box = slice(box, size)) {
        if (slice(box, 4).starts_with(kKind)) {
            return slice(slice(box, 0, size), 4 + kKind.size());
        }
    }
    return {};
}

std::string_view find_exif(std::string_view file) {
    if (file.starts_with("\xFF\xD8")) {
        return exif_of_jpeg(file);
    }
    if (file.starts_with("\x89PNG")) {
        return exif_of_png(file);
    }
    if (file.starts_with("RIFF")) {
        return exif_of_webp(file);
    }
    return slice(file, 4, 4) == "jP  " ? exif_of_jpeg2000(file) : "";
}

/// How the rows and columns of the upright image run through the stored one.
struct Turn {
    bool swaps_axes;
    bool reverses_stored_rows;
    bool reverses_stored_columns;
};

constexpr auto kTurns = std::to_array<Turn>({
    {false, false, false},
    {false, false, true},
    {false, true, true},
    {false, true, false},
    {true, false, false},
    {true, true, false},
    {true, true, true},
    {true, false, true},
});

}  // namespace

int exif_orientation(std::string_view file) {
    constexpr size_t kOrientationTag = 0x112;
    constexpr size_t kLongType = 4;
    constexpr size_t kEntrySize = 12;
    std::string_view exif = find_exif(file);
    // Only JPEG calls for the mark, but some programs write it in every format.
    exif.remove_prefix(exif.starts_with(kExifMark) ? kExifMark.size() : 0);
    const auto number_at = [&](size_t start, size_t size) {
        return unsigned_number(slice(exif, start, size), exif.starts_with("MM"));
    };
    const size_t directory = number_at(4, 4);
    for (size_t index = 0; index < number_at(directory, 2); ++index) {
        const size_t entry = directory + 2 + index * kEntrySize;
        if (number_at(entry, 2) == kOrientationTag) {
            const size_t orientation = number_at(entry + 8, number_at(entry + 2, 2) == kLongType ? 4 : 2);
            return orientation >= 1 && orientation <= kTurns.size() ? static_cast<int>(orientation) : 1;
        }
    }
    return 1;
}

void turn_upright(Image& image, int orientation) {
    if (orientation < 2 || orientation > std::ssize(kTurns)) {
        return;
    }
    const Turn turn = kTurns[orientation - 1];
    const int64_t channels = image.channels();
    std::array<int64_t, 2> sizes{image.height(), image.width()};
    std::array<int64_t, 2> steps{image.width() * channels, channels};
    int64_t origin = 0;
    for (size_t axis = 0; axis < 2; ++axis) {
        if (axis == 0 ? turn.reverses_stored_rows : turn.reverses_stored_columns) {
            origin += (sizes[axis] - 1) * steps[axis];
            steps[axis] = -steps[axis];
        }
    }
    if (turn.swaps_axes) {
        std::ranges::reverse(sizes);
        std::ranges::reverse(steps);
    }
    Tensor upright = Tensor::uninitialized(image.samples.type(), {sizes[0], sizes[1], channels});
    image.visit([&]<typename Sample>(std::span<Sample> stored) {
        // In bands of columns, so that the stored rows that a turned image crosses stay in the cache.
        constexpr int64_t kBand = 64;
        Sample* const target = upright.mutable_values<Sample>().data();
        for (int64_t first = 0; first < sizes[1]; first += kBand) {
            checkpoint(sizes[0] * kBand * channels);
            for (int64_t row = 0; row < sizes[0]; ++row) {
                for (int64_t column = first; column < std::min(first + kBand, sizes[1]); ++column) {
                    std::copy_n(&stored[origin + row * steps[0] + column * steps[1]], channels,
                                target + (row * sizes[1] + column) * channels);
                }
            }
        }
    });
    image.samples = upright;
}

}  // namespace sardonyx::cpu
