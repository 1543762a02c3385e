// Each decoder gives the numbers of one block. Its arithmetic is float32, in the order that the specification fixes.

#include "kernels/cpu/formats/gguf_blocks.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "kernels/cpu/formats/lattice_formats.h"

namespace sardonyx::cpu {
namespace gguf {
namespace {

using Decoder = void (*)(BlockFields, float*);

constexpr std::array<float, 16> kNonLinearLevels{-127, -104, -83, -65, -49, -35, -22, -10,
                                                 1,    13,   25,  38,  53,  69,  89,  113};

/// The values of float4e2m1, doubled, and with no negative zero.
constexpr std::array<float, 16> kDoubledFloat4{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// `kHasMinimum` is for codes that count from a stored minimum, and not from the middle one.
template <int kBits, bool kHasMinimum>
void decode_small_block(BlockFields block, float* numbers) {
    constexpr int kFifthBits = kHasMinimum ? 4 : 2;
    constexpr int kNibbles = kFifthBits + (kBits == 5 ? 4 : 0);
    const float scale = block.half(0);
    const float minimum = kHasMinimum ? block.half(2) : 0;
    for (int index = 0; index < 32; ++index) {
        const int fifth_bit = kBits == 5 ? block.code(kFifthBits, 1, 1, index) : 0;
        const int code = block.code(kNibbles, 4, 16, index) | (fifth_bit << 4);
        numbers[index] = kHasMinimum ? scale * code + minimum : scale * (code - (1 << (kBits - 1)));
    }
}

template <int kOffset, int kCount>
void decode_bytes(BlockFields block, float* numbers) {
    const float scale = kCount == 32 ? block.half(0) : block.at<float>(0);
    for (int index = 0; index < kCount; ++index) {
        numbers[index] = scale * block.at<std::int8_t>(kOffset + index);
    }
}

void decode_q2_k(BlockFields block, float* numbers) {
    for (int group = 0; group < 16; ++group) {
        const float scale = block.half(80) * (block.bytes[group] & 15);
        const float minimum = block.half(82) * (block.bytes[group] >> 4);
        for (int index = 16 * group; index < 16 * (group + 1); ++index) {
            numbers[index] = scale * block.code(16, 2, 32, index) - minimum;
        }
    }
}

void decode_q3_k(BlockFields block, float* numbers) {
    for (int group = 0; group < 16; ++group) {
        const int scale_code = block.code(96, 4, 8, group) | (block.code(104, 2, 4, group) << 4);
        const float scale = block.half(108) * (scale_code - 32);
        for (int index = 16 * group; index < 16 * (group + 1); ++index) {
            numbers[index] = scale * ((block.code(32, 2, 32, index) | (block.code(0, 1, 32, index) << 2)) - 4);
        }
    }
}

/// Twelve bytes hold eight scales (`part` 0) and eight minima (`part` 1) of six bits. The first four of each fill the
/// low bits of a byte. The others have their top two bits above those, and their low four in the last four bytes.
int six_bit_factor(BlockFields block, int part, int group) {
    const int shared = block.bytes[4 + 4 * part + group % 4];
    return group < 4 ? shared & 63 : block.code(12, 4, 4, 4 * part + group % 4) | ((shared >> 6) << 4);
}

template <int kBits>
void decode_q4_or_q5_k(BlockFields block, float* numbers) {
    for (int group = 0; group < 8; ++group) {
        const float scale = block.half(0) * six_bit_factor(block, 0, group);
        const float minimum = block.half(2) * six_bit_factor(block, 1, group);
        for (int index = 32 * group; index < 32 * (group + 1); ++index) {
            const int fifth_bit = kBits == 5 ? block.code(16, 1, 32, index) : 0;
            numbers[index] = scale * (block.code(kBits == 5 ? 48 : 16, 4, 32, index) | (fifth_bit << 4)) - minimum;
        }
    }
}

void decode_q6_k(BlockFields block, float* numbers) {
    for (int group = 0; group < 16; ++group) {
        const float scale = block.half(208) * block.at<std::int8_t>(192 + group);
        for (int index = 16 * group; index < 16 * (group + 1); ++index) {
            numbers[index] = scale * ((block.code(0, 4, 64, index) | (block.code(128, 2, 32, index) << 4)) - 32);
        }
    }
}

/// For the `count` codes of four bits that make one run.
void look_up_nibbles(BlockFields block, int offset, int count, const std::array<float, 16>& levels, float scale,
                     float* numbers) {
    for (int index = 0; index < count; ++index) {
        numbers[index] = scale * levels[block.code(offset, 4, count / 2, index)];
    }
}

void decode_iq4_nl(BlockFields block, float* numbers) {
    look_up_nibbles(block, 2, 32, kNonLinearLevels, block.half(0), numbers);
}

void decode_iq4_xs(BlockFields block, float* numbers) {
    for (int group = 0; group < 8; ++group) {
        const int scale_code = block.code(4, 4, 1, group) | (block.code(2, 2, 1, group) << 4);
        look_up_nibbles(block, 8 + 16 * group, 32, kNonLinearLevels, block.half(0) * (scale_code - 32),
                        numbers + 32 * group);
    }
}

void decode_mxfp4(BlockFields block, float* numbers) {
    look_up_nibbles(block, 1, 32, kDoubledFloat4, std::ldexp(1.0F, block.bytes[0] - 128), numbers);
}

/// Half of a float8e4m3fn without its sign. The positive NaN counts as zero.
float nvfp4_scale(int code) {
    const int exponent = (code >> 3) & 15;
    const auto mantissa = static_cast<float>(code & 7);
    if (code == 127) {
        return 0;
    }
    return exponent == 0 ? std::ldexp(mantissa, -10) : std::ldexp(8 + mantissa, exponent - 11);
}

void decode_nvfp4(BlockFields block, float* numbers) {
    for (int group = 0; group < 4; ++group) {
        look_up_nibbles(block, 4 + 8 * group, 16, kDoubledFloat4, nvfp4_scale(block.bytes[group]),
                        numbers + 16 * group);
    }
}

/// A byte is a fraction of 256 whose digits in base three are the codes.
void decode_tq1_0(BlockFields block, float* numbers) {
    struct Run {
        int offset;
        int bytes;
        int digits;
    };
    const float scale = block.half(52);
    for (const Run run : {Run{0, 32, 5}, Run{32, 16, 5}, Run{48, 4, 4}}) {
        for (int digit = 0, power = 1; digit < run.digits; ++digit, power *= 3) {
            for (int byte = 0; byte < run.bytes; ++byte) {
                const int fraction = (block.bytes[run.offset + byte] * power) & 255;
                *numbers++ = scale * (((fraction * 3) >> 8) - 1);
            }
        }
    }
}

template <int kScale, int kCodes, int kRun, int kCount>
void decode_two_bits(BlockFields block, float* numbers) {
    const float scale = block.half(kScale);
    for (int index = 0; index < kCount; ++index) {
        numbers[index] = scale * (block.code(kCodes, 2, kRun, index) - 1);
    }
}

void decode_q1_0(BlockFields block, float* numbers) {
    const float scale = block.half(0);
    for (int index = 0; index < 128; ++index) {
        numbers[index] = block.code(2, 1, 1, index) != 0 ? scale : -scale;
    }
}

Decoder decoder_of(GgufKind kind) {
    switch (kind) {
        case GgufKind::kQ40:
            return decode_small_block<4, false>;
        case GgufKind::kQ41:
            return decode_small_block<4, true>;
        case GgufKind::kQ50:
            return decode_small_block<5, false>;
        case GgufKind::kQ51:
            return decode_small_block<5, true>;
        case GgufKind::kQ80:
            return decode_bytes<2, 32>;
        case GgufKind::kQ81:
            return decode_bytes<4, 32>;
        case GgufKind::kQ2K:
            return decode_q2_k;
        case GgufKind::kQ3K:
            return decode_q3_k;
        case GgufKind::kQ4K:
            return decode_q4_or_q5_k<4>;
        case GgufKind::kQ5K:
            return decode_q4_or_q5_k<5>;
        case GgufKind::kQ6K:
            return decode_q6_k;
        case GgufKind::kQ8K:
            return decode_bytes<4, 256>;
        case GgufKind::kIq2Xxs:
            return decode_iq2_xxs;
        case GgufKind::kIq2Xs:
            return decode_iq2_xs;
        case GgufKind::kIq2S:
            return decode_iq2_s;
        case GgufKind::kIq3Xxs:
            return decode_iq3_xxs;
        case GgufKind::kIq3S:
            return decode_iq3_s;
        case GgufKind::kIq1S:
            return decode_iq1_s;
        case GgufKind::kIq1M:
            return decode_iq1_m;
        case GgufKind::kIq4Nl:
            return decode_iq4_nl;
        case GgufKind::kIq4Xs:
            return decode_iq4_xs;
        case GgufKind::kTq10:
            return decode_tq1_0;
        case GgufKind::kTq20:
            return decode_two_bits<64, 0, 32, 256>;
        case GgufKind::kMxfp4:
            return decode_mxfp4;
        case GgufKind::kNvfp4:
            return decode_nvfp4;
        case GgufKind::kQ10:
            return decode_q1_0;
        case GgufKind::kQ20:
            return decode_two_bits<0, 2, 1, 64>;
    }
    fail(ErrorCode::kInternal, "format {} has no decoder", static_cast<int>(kind));
}

}  // namespace
}  // namespace gguf

void decode_gguf_blocks(const GgufFormat& format, const std::uint8_t* blocks, int64_t count, float* numbers,
                        ThreadPool& pool) {
    constexpr int64_t kCyclesPerElement = 3;
    const gguf::Decoder decode = gguf::decoder_of(format.kind);
    pool.parallel_for(count, kCyclesPerElement * format.elements, [&](WorkRange range) {
        for (int64_t block = range.begin; block < range.end; ++block) {
            decode({blocks + block * format.bytes}, numbers + block * format.elements);
        }
    });
}

}  // namespace sardonyx::cpu
