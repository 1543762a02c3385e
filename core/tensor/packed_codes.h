#pragma once

#include <cstdint>

// Codes of 1 to 8 bits that follow each other without gaps, from the lowest bit of the first byte on.

namespace sardonyx {

/// For a constant width that divides a byte, the compiler needs only the first test.
constexpr bool straddles_bytes(std::int64_t shift, std::int64_t bits) {
    return (bits & (bits - 1)) != 0 && shift + bits > 8;
}

inline std::uint8_t read_code(const std::uint8_t* bytes, std::int64_t index, std::int64_t bits) {
    const std::int64_t position = index * bits;
    const std::uint8_t* first = bytes + (position >> 3);
    const std::int64_t shift = position & 7;
    const int window = straddles_bytes(shift, bits) ? first[0] | (first[1] << 8) : first[0];
    return (window >> shift) & ((1 << bits) - 1);
}

/// Writes the low bits of `code` where there are zeros.
inline void write_code(std::uint8_t* bytes, std::int64_t index, std::int64_t bits, int code) {
    const std::int64_t position = index * bits;
    std::uint8_t* first = bytes + (position >> 3);
    const std::int64_t shift = position & 7;
    const int window = (code & ((1 << bits) - 1)) << shift;
    first[0] |= window;
    if (straddles_bytes(shift, bits)) {
        first[1] |= window >> 8;
    }
}

}  // namespace sardonyx
