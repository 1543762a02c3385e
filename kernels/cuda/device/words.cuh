#pragma once

#include <algorithm>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/walk.cuh"

// Moving rows of adjacent bytes in the widest words that their sizes and addresses allow. A map says where each goes:
//
//     RowWords words;
//     SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t word) const;
//     SARDONYX_DEVICE std::uint64_t filler(const Addresses& at) const;   optional: what a move without a source writes
//
// The width is a field and no template argument, so that a recorded graph survives any change of size or alignment.

namespace sardonyx::cuda {

/// Nothing is written without a destination.
struct Move {
    const std::byte* from = nullptr;
    std::byte* to = nullptr;
};

SARDONYX_DEVICE const std::byte* input_bytes(const Addresses& at, int input, int64_t offset) {
    return static_cast<const std::byte*>(at.inputs[input]) + offset;
}

SARDONYX_DEVICE std::byte* output_bytes(const Addresses& at, int64_t offset) {
    return static_cast<std::byte*>(at.output) + offset;
}

inline int size_of_elements(const Geometry& tensor) {
    return static_cast<int>(element_size(tensor.type));
}

/// With strides that count bytes.
inline Geometry in_bytes(Geometry tensor) {
    for (int64_t& stride : tensor.strides) {
        stride *= size_of_elements(tensor);
    }
    return tensor;
}

/// A power of two divides this if it divides the offset of every element.
inline std::uint64_t stride_bits(const Geometry& tensor) {
    std::uint64_t bits = 0;
    for (size_t axis = 0; axis < tensor.rank(); ++axis) {
        bits |= tensor.shape[axis] > 1 ? static_cast<std::uint64_t>(tensor.strides[axis]) : 0;
    }
    return bits;
}

/// Coalesces the tensors, and leaves only the starts of their rows if the last axis has these strides. Returns the
/// length of a row, which otherwise is one.
template <size_t kTensors>
int64_t take_rows(std::array<Geometry, kTensors>& tensors, const std::array<int64_t, kTensors>& steps) {
    coalesce(tensors);
    if (!std::ranges::equal(tensors, steps, {}, [](const Geometry& tensor) { return tensor.strides.back(); })) {
        return 1;
    }
    const int64_t length = tensors[0].shape.back();
    for (Geometry& tensor : tensors) {
        tensor.shape.back() = 1;
    }
    return length;
}

/// Numbers the words of some rows.
class RowWords {
public:
    RowWords() = default;

    /// `offset_bits` is the bitwise or of the offsets at which rows start. Both it and `row_size` count bytes.
    RowWords(int64_t rows, int64_t row_size, std::uint64_t offset_bits)
        : rows_(rows),
          size_(int64_t{1} << std::countr_zero(offset_bits | static_cast<std::uint64_t>(row_size) | kChunkBytes)),
          per_row_(row_size / size_) {}

    /// Narrows the words if the tensors are aligned less than their rows.
    void align_with(const void* source, const void* destination) {
        const std::uint64_t address_bits = word_of(source) | word_of(destination);
        if (address_bits % static_cast<std::uint64_t>(size_) != 0) {
            *this = RowWords(rows_, row_size(), address_bits);
        }
    }

    [[nodiscard]] constexpr int size() const { return static_cast<int>(size_); }
    [[nodiscard]] constexpr int64_t count() const { return rows_ * per_row_.size(); }
    [[nodiscard]] constexpr int64_t row_size() const { return size_ * per_row_.size(); }

    /// Turns the number of a word into that of its row, and returns its offset there.
    SARDONYX_DEVICE int64_t take_offset(int64_t& index) const { return per_row_.take_coordinate(index) * size_; }

private:
    int64_t rows_ = 0;
    int64_t size_ = 1;
    Extent per_row_;
};

inline constexpr int kMoverThreads = 128;
inline constexpr int kWordsPerMover = 4;

inline unsigned blocks_for(const RowWords& words) {
    return blocks_for(words.count(), kMoverThreads * kWordsPerMover);
}

/// All loads are under way before the first store waits for its own.
template <typename Word>
SARDONYX_DEVICE void move_words(const Move (&moves)[kWordsPerMover], Word filler) {
    Word words[kWordsPerMover];
#pragma unroll
    for (int turn = 0; turn < kWordsPerMover; ++turn) {
        words[turn] = filler;
        if (moves[turn].from != nullptr) {
            words[turn] = *reinterpret_cast<const Word*>(moves[turn].from);
        }
    }
#pragma unroll
    for (int turn = 0; turn < kWordsPerMover; ++turn) {
        if (moves[turn].to != nullptr) {
            *reinterpret_cast<Word*>(moves[turn].to) = words[turn];
        }
    }
}

/// One thread's share of one of the `blocks_for(map.words)` blocks.
template <typename Map>
SARDONYX_DEVICE void move_block(const Map& map, const Addresses& at, int64_t block) {
    Move moves[kWordsPerMover];
#pragma unroll
    for (int turn = 0; turn < kWordsPerMover; ++turn) {
        const int64_t word = (block * kWordsPerMover + turn) * kMoverThreads + threadIdx.x;
        if (word < map.words.count()) {
            moves[turn] = map(at, word);
        }
    }
    std::uint64_t filler = 0;
    if constexpr (requires { &Map::filler; }) {
        filler = map.filler(at);
    }
    if (map.words.size() == kChunkBytes) {
        move_words(moves, Chunk{{filler, filler}});
    } else {
        with_word(map.words.size(), [&]<typename Word>(Word) { move_words(moves, static_cast<Word>(filler)); });
    }
}

template <typename Map>
struct EachWord {
    static constexpr int kThreads = kMoverThreads;

    Map map;

    SARDONYX_DEVICE void operator()(const Addresses& at) const { move_block(map, at, blockIdx.x); }
};

/// For a map that reads the input `source`.
template <typename Map>
Job word_job(const Map& map, size_t source = 0) {
    return {[planned = EachWord<Map>{map}, source](const Addresses& at, Queue& queue) {
        EachWord<Map> kernel = planned;
        kernel.map.words.align_with(at.inputs[source], at.output);
        launch(kernel, Grid{blocks_for(kernel.map.words), kMoverThreads}, at, queue);
    }};
}

}  // namespace sardonyx::cuda
