#pragma once

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"

// Two ways for one thread to multiply a chunk of a row by codes as they lie in a file. Each is made from the row's
// elements, and then gives the sum of element * (code - zero point) for any number of columns.

namespace sardonyx::cuda {

/// Elements in a chunk. Its codes take as many words as each has bits.
inline constexpr int kChunk = 32;

template <int kBits>
using ChunkCodes = Pack<std::uint32_t, kBits>;

template <int kBits>
inline constexpr std::uint32_t kCodeMask = (1U << kBits) - 1;

template <int kBits>
class FloatChunk {
public:
    SARDONYX_DEVICE explicit FloatChunk(const float (&elements)[kChunk]) : elements_(elements) {}

    /// Converting an integer takes four times as long as adding. So a code is left where it is in its half of a word,
    /// and given the exponent at which its lowest bit counts one. Taking the leading bit away again is exact.
    [[nodiscard]] SARDONYX_DEVICE float times(const ChunkCodes<kBits>& codes, std::uint32_t zero_point) const {
        constexpr int kPerHalf = 16 / kBits;
        float sum = 0;
#pragma unroll
        for (int index = 0; index < kChunk; ++index) {
            const int half = index / kPerHalf;
            const int low_bit = index % kPerHalf * kBits;
            const std::uint32_t exponent = (127U + 23 - low_bit) << 23;
            // With ones above the half, a single mask both picks the code and sets the exponent.
            const std::uint32_t padded = permute_bytes(codes[half / 2], ~0U, half % 2 == 0 ? 0x4410 : 0x4432);
            const auto code = bits_as<float>(padded & (exponent | kCodeMask<kBits> << low_bit));
            sum += elements_[index] * (code - bits_as<float>(exponent | zero_point << low_bit));
        }
        return sum;
    }

private:
    const float (&elements_)[kChunk];
};

/// Rounds the elements to int8 first. With an infinity or NaN among them, no sum is finite.
template <int kBits>
class Int8Chunk {
public:
    SARDONYX_DEVICE explicit Int8Chunk(const float (&elements)[kChunk]) {
        // Compared as integers, so that NaN is the largest. The floor, 2^-119, keeps the inverse finite.
        std::uint32_t largest = 8U << 23;
#pragma unroll
        for (const float element : elements) {
            largest = greatest(largest, bits_as<std::uint32_t>(element) & 0x7FFFFFFF);
        }
        scale_ = bits_as<float>(largest) * (1.0F / 127);
        const float inverse = 127 / bits_as<float>(largest);

        // A mask takes every kPerByte-th code out of a word, and the elements are put in the same order.
#pragma unroll
        for (int word = 0; word < kWords; ++word) {
            const auto rounded = [&](int byte) {
                constexpr float kLeavesIntegerInLowBits = 0x1.8p23F;
                const float element = elements[(word / kPerByte * 4 + byte) * kPerByte + word % kPerByte];
                return bits_as<std::uint32_t>(element * inverse + kLeavesIntegerInLowBits);
            };
            words_[word] = permute_bytes(permute_bytes(rounded(0), rounded(1), 0x40),
                                         permute_bytes(rounded(2), rounded(3), 0x40), 0x5410);
            total_ = dp4a(words_[word], kEachByte, total_);
        }
    }

    [[nodiscard]] SARDONYX_DEVICE float times(const ChunkCodes<kBits>& codes, std::uint32_t zero_point) const {
        // Whole bytes are made signed by taking 128 away, and so are their zero points.
        constexpr std::uint32_t kSignBit = kBits == 8 ? 128 : 0;
        std::int32_t sum = (static_cast<int>(kSignBit) - static_cast<int>(zero_point)) * total_;
#pragma unroll
        for (int word = 0; word < kWords; ++word) {
            const std::uint32_t four =
                (codes[word / kPerByte] >> (word % kPerByte * kBits)) & (kCodeMask<kBits> * kEachByte);
            sum = dp4a(four ^ (kSignBit * kEachByte), words_[word], sum);
        }
        return static_cast<float>(sum) * scale_;
    }

private:
    static constexpr int kWords = kChunk / 4;
    static constexpr int kPerByte = 8 / kBits;
    static constexpr std::uint32_t kEachByte = 0x01010101;

    std::uint32_t words_[kWords];
    std::int32_t total_ = 0;
    float scale_;
};

}  // namespace sardonyx::cuda
