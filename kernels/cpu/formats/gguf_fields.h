#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <cstring>

// Reading the parts of one block of a GGUF format.

namespace sardonyx::cpu::gguf {

inline float from_half_bits(std::uint16_t bits) {
    return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
}

/// Offsets are in bytes, and need not be aligned.
struct BlockFields {
    const std::uint8_t* bytes;

    template <typename T>
    [[nodiscard]] T at(int offset) const {
        T field{};
        std::memcpy(&field, bytes + offset, sizeof(T));
        return field;
    }

    [[nodiscard]] float half(int offset) const { return from_half_bits(at<std::uint16_t>(offset)); }

    /// A code of 1, 2 or 4 bits. Each run of `run` bytes holds first as many codes in the lowest bits of its bytes,
    /// then as many in the next bits, and so on. In runs of one byte, the codes simply follow each other.
    [[nodiscard]] int code(int offset, int bits, int run, int index) const {
        const int codes_in_run = run * 8 / bits;
        const int byte = bytes[offset + index / codes_in_run * run + index % run];
        return (byte >> (index % codes_in_run / run * bits)) & ((1 << bits) - 1);
    }
};

}  // namespace sardonyx::cpu::gguf
