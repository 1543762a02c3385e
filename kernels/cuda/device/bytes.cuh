#pragma once

#include "kernels/cuda/device/indices.cuh"

// Moving elements by their size, which is 1, 2, 4 or 8 bytes, whatever their type.

namespace sardonyx::cuda {

/// The most that one instruction moves.
inline constexpr int kChunkBytes = 16;

struct alignas(kChunkBytes) Chunk {
    std::array<std::uint64_t, 2> words;
};

template <typename Word>
SARDONYX_DEVICE void copy_words(const void* source, void* destination, int count) {
    for (int index = 0; index < count; ++index) {
        static_cast<Word*>(destination)[index] = source != nullptr ? static_cast<const Word*>(source)[index] : Word{};
    }
}

/// Copies up to a chunk of adjacent elements. With a null source it writes zeros.
SARDONYX_DEVICE void copy_run(int element_size, const void* source, int64_t source_offset, void* destination,
                              int64_t destination_offset, int count = 1) {
    const std::byte* from =
        source != nullptr ? static_cast<const std::byte*>(source) + source_offset * element_size : nullptr;
    std::byte* to = static_cast<std::byte*>(destination) + destination_offset * element_size;
    const std::uintptr_t address_bits = reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to);
    if (count * element_size == kChunkBytes && address_bits % kChunkBytes == 0) {
        copy_words<Chunk>(from, to, 1);
    } else if (element_size == 4) {
        copy_words<std::uint32_t>(from, to, count);
    } else if (element_size == 2) {
        copy_words<std::uint16_t>(from, to, count);
    } else if (element_size == 8) {
        copy_words<std::uint64_t>(from, to, count);
    } else {
        copy_words<std::uint8_t>(from, to, count);
    }
}

}  // namespace sardonyx::cuda
