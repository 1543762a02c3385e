#pragma once

#include <algorithm>

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/implicit_gemm/pixel_windows.cuh"
#include "kernels/cuda/implicit_gemm/tile_shape.cuh"

namespace sardonyx::cuda {

/// An `ImplicitProduct` as the device has it. Inputs 0 and 1 are its factors.
struct ImplicitFactors {
    explicit ImplicitFactors(const ImplicitProduct& product)
        : windows(product),
          rows(product.rows()),
          columns(product.columns),
          matrix_stride(product.input_matrix_stride),
          channel_stride(product.input.strides[1]),
          channels(static_cast<int>(product.channels())),
          chunks_per_tap(std::max<int64_t>(product.chunks_per_tap(), 1)),
          depth_chunks(static_cast<std::uint32_t>(product.taps() * product.chunks_per_tap())),
          has_aligned_chunks(product.has_aligned_chunks()) {}

    template <typename Element>
    [[nodiscard]] SARDONYX_DEVICE const Element* left(const Addresses& at, int64_t matrix) const {
        return static_cast<const Element*>(at.inputs[0]) + matrix * matrix_stride;
    }

    template <typename Element>
    [[nodiscard]] SARDONYX_DEVICE const Element* right(const Addresses& at, int64_t matrix, int64_t column) const {
        return static_cast<const Element*>(at.inputs[1]) +
               (matrix * columns + column) * depth_chunks * kPackLanes<Element>;
    }

    PixelWindows windows;
    int64_t rows;
    int64_t columns;
    int64_t matrix_stride;
    int64_t channel_stride;
    int channels;
    Divisor chunks_per_tap;
    std::uint32_t depth_chunks;
    bool has_aligned_chunks;
};

/// An element of a stack of products.
struct ProductPlace {
    int64_t matrix;
    int64_t row;
    int64_t column;
};

/// One thread's share in filling the stages of a tile: the same chunk of a few rows and columns. Beyond the edges of
/// the product, it repeats the last row or column.
///
/// Bytes may have any strides, and `filler` stands in the padding and beyond the last channel. Wider elements must lie
/// in aligned chunks, and are padded with zeros.
template <typename Element, typename Tile>
class TileLoader {
public:
    SARDONYX_DEVICE TileLoader(const ImplicitFactors& factors, const Addresses& at, const ProductPlace& corner,
                               Element filler)
        : factors_(factors), left_(factors.left<Element>(at, corner.matrix)), filler_(filler) {
#pragma unroll
        for (int pass = 0; pass < kRowPasses; ++pass) {
            origins_[pass] = factors.windows.origin(least(corner.row + line(pass), factors.rows - 1));
        }
#pragma unroll
        for (int pass = 0; pass < kColumnPasses; ++pass) {
            const int64_t column = least(corner.column + line(pass), factors.columns - 1);
            columns_[pass] = factors.right<Element>(at, corner.matrix, column);
        }
    }

    /// Starts to fill a stage with a step along the depth.
    SARDONYX_DEVICE void load(std::byte* stage, std::uint32_t step) const {
        const unsigned own = threadIdx.x % Tile::kChunks;
        const std::uint32_t chunk = step * Tile::kChunks + own;
        const bool exists = chunk < factors_.depth_chunks;
        const int64_t start = exists ? int64_t{chunk} * kLanes : 0;
#pragma unroll
        for (int pass = 0; pass < kColumnPasses; ++pass) {
            copy_async(stage + Tile::chunk_offset(Tile::kRows + line(pass), own), columns_[pass] + start, exists);
        }

        std::uint32_t tap_number = chunk;
        const int channel = static_cast<int>(factors_.chunks_per_tap.take_coordinate(tap_number)) * kLanes;
        const PixelWindows::Place tap = factors_.windows.tap(tap_number);
        const int64_t offset = tap.offset + channel * factors_.channel_stride;
        const auto for_each_row = [&](const auto& fill) {
#pragma unroll
            for (int pass = 0; pass < kRowPasses; ++pass) {
                const bool is_inside = exists && factors_.windows.is_inside(origins_[pass], tap);
                fill(reinterpret_cast<Element*>(stage + Tile::chunk_offset(line(pass), own)),
                     left_ + (is_inside ? origins_[pass].offset + offset : 0), is_inside);
            }
        };
        if constexpr (sizeof(Element) > 1) {
            for_each_row([](Element* to, const Element* from, bool is_inside) { copy_async(to, from, is_inside); });
        } else if (factors_.has_aligned_chunks) {
            for_each_row([&](Element* to, const Element* from, bool is_inside) {
                if (is_inside) {
                    copy_async(to, from);
                } else {
                    gather(to, from, 0);
                }
            });
        } else {
            const int count = least(factors_.channels - channel, kLanes);
            for_each_row(
                [&](Element* to, const Element* from, bool is_inside) { gather(to, from, is_inside ? count : 0); });
        }
    }

private:
    static constexpr int kLanes = kPackLanes<Element>;
    static constexpr int kLinesPerPass = Tile::kThreads / Tile::kChunks;
    static constexpr int kRowPasses = Tile::kRows / kLinesPerPass;
    static constexpr int kColumnPasses = Tile::kColumns / kLinesPerPass;

    [[nodiscard]] static SARDONYX_DEVICE unsigned line(int pass) {
        return threadIdx.x / Tile::kChunks + pass * kLinesPerPass;
    }

    SARDONYX_DEVICE void gather(Element* to, const Element* from, int count) const {
        const std::uint32_t word = filler_ * 0x01010101U;
        store_pack(reinterpret_cast<std::uint32_t*>(to), Pack<std::uint32_t>{{word, word, word, word}});
        const int64_t step = factors_.channel_stride;
#pragma unroll 1
        for (int first = 0; first < count; first += 4) {
            const int length = least(count - first, 4);
            const std::uint32_t given = Piece<Element, 4>::load(from + first * step, step, length).words[0];
            const std::uint32_t mask = ~0U >> 8 * (4 - length);
            *reinterpret_cast<std::uint32_t*>(to + first) = (given & mask) | (word & ~mask);
        }
    }

    const ImplicitFactors& factors_;
    const Element* left_;
    Element filler_;
    PixelWindows::Place origins_[kRowPasses];
    const Element* columns_[kColumnPasses];
};

}  // namespace sardonyx::cuda
