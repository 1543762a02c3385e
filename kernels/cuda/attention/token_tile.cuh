#pragma once

#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/attention/tiling.cuh"

namespace sardonyx::cuda {

/// How queries, keys or values get to shared memory.
enum class Transfer : std::uint8_t {
    kCopied,    ///< Asynchronously, in aligned packs.
    kWidened,   ///< The same from 16 bits, and then converted to float32 where they have landed.
    kOneByOne,  ///< For any type and alignment.
};

struct TokenSource {
    const void* data;
    ElementType type;
    Transfer transfer;

    [[nodiscard]] SARDONYX_DEVICE float at(int64_t offset) const { return load_token_element(type, data, offset); }
};

/// `kHeight` tokens in shared memory, which all threads of a block fill together.
template <typename Tiling, int kHeight>
struct TokenTile {
    using T = typename Tiling::T;

    T elements[kHeight * Tiling::kStride];

    [[nodiscard]] SARDONYX_DEVICE T* token(int index) { return elements + index * Tiling::kStride; }

    /// Starts to fetch `width` elements of `count` tokens. The rest become zeros. `offset_of(token, further)` is where
    /// the token `token + further` starts, in two terms so that evenly spaced tokens take only additions.
    template <typename OffsetOf>
    SARDONYX_DEVICE void fetch(const TokenSource& source, int count, int width, const OffsetOf& offset_of) {
        if (source.transfer == Transfer::kCopied) {
            start_copies(static_cast<const T*>(source.data), count, width, offset_of);
        } else if (Tiling::kIsFloat32 && source.transfer == Transfer::kWidened) {
            start_copies(static_cast<const std::uint16_t*>(source.data), count, width, offset_of);
        } else {
#pragma unroll 1
            for (auto index = static_cast<int>(threadIdx.x); index < kHeight * Tiling::kSize;
                 index += Tiling::kThreads) {
                const int row = index / Tiling::kSize;
                const int column = index % Tiling::kSize;
                const bool is_given = row < count && column < width;
                token(row)[column] = static_cast<T>(is_given ? source.at(offset_of(row, 0) + column) : 0.0F);
            }
        }
    }

    /// Once this thread's copies have landed. The tile is whole after a barrier.
    SARDONYX_DEVICE void complete(const TokenSource& source) {
        if constexpr (Tiling::kIsFloat32) {
            if (source.transfer == Transfer::kWidened) {
                for_own_packs<kPackLanes<std::uint16_t>>([&](int row, int further, int column) {
                    widen_in_place(source.type, token(row + further) + column);
                });
            }
        }
    }

private:
    template <int kLanes, typename Visitor>
    static SARDONYX_DEVICE void for_own_packs(const Visitor& visit) {
        constexpr int kPacks = Tiling::kSize / kLanes;
        constexpr int kRowsAtOnce = Tiling::kThreads / kPacks;
        const auto first_row = static_cast<int>(threadIdx.x / kPacks);
        const auto column = static_cast<int>(threadIdx.x % kPacks * kLanes);
        if (kRowsAtOnce > kHeight && first_row >= kHeight) {
            return;
        }
#pragma unroll 4
        for (int further = 0; further < kHeight; further += kRowsAtOnce) {
            visit(first_row, further, column);
        }
    }

    template <typename Stored, typename OffsetOf>
    SARDONYX_DEVICE void start_copies(const Stored* data, int count, int width, const OffsetOf& offset_of) {
        for_own_packs<kPackLanes<Stored>>([&](int row, int further, int column) {
            const int left = column < width ? count - row : 0;
            copy_async(token(row + further) + column, data + column + offset_of(row, further), further < left);
        });
    }

    static SARDONYX_DEVICE void widen_in_place(ElementType type, float* place) {
        float values[kPackLanes<__half>];
        if (type == ElementType::kFloat16) {
            load_floats(reinterpret_cast<const __half*>(place), values);
        } else {
            load_floats(reinterpret_cast<const __nv_bfloat16*>(place), values);
        }
        store_floats(place, values);
    }
};

}  // namespace sardonyx::cuda
