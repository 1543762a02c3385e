#include "kernels/cpu/formats/lattice_formats.h"

#include <array>
#include <bit>

#include "kernels/cpu/formats/lattice_points.h"

namespace sardonyx::cpu::gguf {
namespace {

using std::uint16_t;
using std::uint32_t;

/// A block is 32 rows of 8 numbers, and four rows make a group.
constexpr int kRows = 32;
constexpr int kRowLength = 8;

constexpr std::array<float, 3> kTernaryLevels{0, 1, -1};
constexpr std::array<float, 3> kTwoBitLevels{8, 25, 43};
constexpr std::array<float, 8> kIq3XxsLevels{4, 12, 20, 28, 36, 44, 52, 62};
constexpr std::array<float, 8> kIq3SLevels{1, 3, 5, 7, 9, 11, 13, 15};

/// Seven signs are stored, and the eighth makes the number of negative ones even.
uint32_t with_parity(uint32_t signs) {
    const uint32_t stored = signs & 127;
    return stored | ((std::popcount(stored) & 1) << 7);
}

/// `digits` holds an index into `levels` for each number of the row, the first in its lowest bits.
template <size_t kLevels>
void write_signed_row(const std::array<float, kLevels>& levels, uint32_t digits, uint32_t signs, float scale,
                      float* row) {
    constexpr int kBits = kLevels <= 4 ? 2 : 4;
    for (int index = 0; index < kRowLength; ++index) {
        const float magnitude = scale * levels[(digits >> (kBits * index)) & ((1 << kBits) - 1)];
        row[index] = ((signs >> index) & 1) != 0 ? -magnitude : magnitude;
    }
}

void write_shifted_row(int point, bool shifts_down, float scale, float* row) {
    const float shift = shifts_down ? -0.125F : 0.125F;
    for (int index = 0; index < kRowLength; ++index) {
        row[index] = scale * (kTernaryLevels[(kIq1Points[point] >> (2 * index)) & 3] + shift);
    }
}

float odd(uint32_t code) {
    return static_cast<float>(2 * code + 1);
}

}  // namespace

void decode_iq1_s(BlockFields block, float* numbers) {
    for (int row = 0; row < kRows; ++row) {
        const auto group = block.at<uint16_t>(34 + row / 4 * 2);
        const int point = block.bytes[2 + row] | (((group >> (row % 4 * 3)) & 7) << 8);
        write_shifted_row(point, (group >> 15) != 0, block.half(0) * odd((group >> 12) & 7),
                          numbers + row * kRowLength);
    }
}

/// The block's scale is spread over the top four bits of the four words that hold the rows' scales.
void decode_iq1_m(BlockFields block, float* numbers) {
    const auto words = block.at<std::array<uint16_t, 4>>(48);
    const float scale =
        from_half_bits((words[0] >> 12) | ((words[1] >> 12) << 4) | ((words[2] >> 12) << 8) | ((words[3] >> 12) << 12));
    for (int row = 0; row < kRows; ++row) {
        const int high = block.code(32, 4, 1, row);
        const float row_scale = scale * odd((words[row / 8] >> (row % 8 / 2 * 3)) & 7);
        write_shifted_row(block.bytes[row] | ((high & 7) << 8), high >= 8, row_scale, numbers + row * kRowLength);
    }
}

void decode_iq2_xxs(BlockFields block, float* numbers) {
    for (int row = 0; row < kRows; ++row) {
        const int start = 2 + row / 4 * 8;
        const auto group = block.at<uint32_t>(start + 4);
        write_signed_row(kTwoBitLevels, kIq2XxsPoints[block.bytes[start + row % 4]],
                         with_parity(group >> (row % 4 * 7)), block.half(0) * odd(group >> 28) / 8,
                         numbers + row * kRowLength);
    }
}

void decode_iq2_xs(BlockFields block, float* numbers) {
    for (int row = 0; row < kRows; ++row) {
        const auto word = block.at<uint16_t>(2 + row * 2);
        write_signed_row(kTwoBitLevels, kIq2XsPoints[word & 511], with_parity(word >> 9),
                         block.half(0) * odd(block.code(66, 4, 1, row / 2)) / 8, numbers + row * kRowLength);
    }
}

void decode_iq2_s(BlockFields block, float* numbers) {
    for (int row = 0; row < kRows; ++row) {
        const int point = block.bytes[2 + row] | (block.code(66, 2, 1, row) << 8);
        write_signed_row(kTwoBitLevels, kIq2SPoints[point], block.bytes[34 + row],
                         block.half(0) * odd(block.code(74, 4, 1, row / 2)) / 8, numbers + row * kRowLength);
    }
}

void decode_iq3_xxs(BlockFields block, float* numbers) {
    const auto digits = [&](int half_row) -> uint32_t { return kIq3XxsPoints[block.bytes[2 + half_row]]; };
    for (int row = 0; row < kRows; ++row) {
        const auto group = block.at<uint32_t>(66 + row / 4 * 4);
        write_signed_row(kIq3XxsLevels, digits(2 * row) | (digits(2 * row + 1) << 16),
                         with_parity(group >> (row % 4 * 7)), block.half(0) * odd(group >> 28) / 4,
                         numbers + row * kRowLength);
    }
}

void decode_iq3_s(BlockFields block, float* numbers) {
    const auto digits = [&](int half_row) -> uint32_t {
        return kIq3SPoints[block.bytes[2 + half_row] | (block.code(66, 1, 1, half_row) << 8)];
    };
    for (int row = 0; row < kRows; ++row) {
        write_signed_row(kIq3SLevels, digits(2 * row) | (digits(2 * row + 1) << 16), block.bytes[74 + row],
                         block.half(0) * odd(block.code(106, 4, 1, row / 4)), numbers + row * kRowLength);
    }
}

}  // namespace sardonyx::cpu::gguf
