#pragma once

#include "kernels/cuda/device/indices.cuh"

// Moving elements by their size, which is 1, 2, 4 or 8 bytes, whatever their type.

namespace sardonyx::cuda {

/// The most that one instruction moves.
inline constexpr int kChunkBytes = 16;

struct alignas(kChunkBytes) Chunk {
    std::array<std::uint64_t, 2> words;
};

/// Calls `visit` with a zero of the unsigned integer that has so many bytes.
template <typename Visitor>
SARDONYX_DEVICE void with_word(int size, const Visitor& visit) {
    if (size == 4) {
        visit(std::uint32_t{});
    } else if (size == 2) {
        visit(std::uint16_t{});
    } else if (size == 8) {
        visit(std::uint64_t{});
    } else {
        visit(std::uint8_t{});
    }
}

SARDONYX_DEVICE std::uint64_t load_bits(int element_size, const void* data, int64_t offset) {
    std::uint64_t bits = 0;
    with_word(element_size, [&]<typename Word>(Word) { bits = static_cast<const Word*>(data)[offset]; });
    return bits;
}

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
    } else {
        with_word(element_size, [&]<typename Word>(Word) { copy_words<Word>(from, to, count); });
    }
}

}  // namespace sardonyx::cuda
