#pragma once

#include "kernels/cuda/implicit_gemm/implicit_gemm.cuh"
#include "kernels/cuda/int8/requantization.cuh"

// The arithmetic and the epilogue with which `ImplicitGemm` multiplies 8-bit codes. The first zero point of the data
// stands in the padding, and wherever else a stage has no data.

namespace sardonyx::cuda {

struct CodeArithmetic {
    using Element = std::uint8_t;
    using Sum = std::uint32_t;
    static constexpr int kTurnsTogether = 2;

    template <int kRowFragments>
    struct Sums {
        std::int32_t products[kRowFragments][kWarpColumnFragments][4];
        std::int32_t row_totals[kRowFragments][2];

        [[nodiscard]] SARDONYX_DEVICE Pack<Sum, 2> pair(int row, int column, int side) const {
            const auto& own = products[row][column];
            return {{static_cast<Sum>(own[2 * side]), static_cast<Sum>(own[2 * side + 1])}};
        }

        [[nodiscard]] SARDONYX_DEVICE Sum margin(int row, int side) const { return row_totals[row][side]; }
    };

    DataCodes data;
    bool totals_rows;  ///< Only zero points of the weights need that.

    [[nodiscard]] SARDONYX_DEVICE Element filler(const Addresses& at) const { return DataCodes::stored_zero_point(at); }

    template <int kRowFragments>
    SARDONYX_DEVICE void add(Sums<kRowFragments>& sums, LeftFragment (&left)[kRowFragments],
                             const RightFragments& right) const {
#pragma unroll
        for (int row = 0; row < kRowFragments; ++row) {
#pragma unroll
            for (std::uint32_t& word : left[row]) {
                word = data.as_signed(word);
            }
#pragma unroll
            for (int column = 0; column < kWarpColumnFragments; ++column) {
                mma(sums.products[row][column], left[row], right[2 * column], right[2 * column + 1]);
            }
        }
        if (totals_rows) {
#pragma unroll
            for (int index = 0; index < 4 * kRowFragments; ++index) {
                std::int32_t& total = sums.row_totals[index / 4][index % 2];
                total = dp4a(left[index / 4][index % 4], 0x01010101U, total);
            }
        }
    }
};

struct CodeTileEpilogue : Requantization {
    struct Columns {
        Requantization::Columns own;
        std::uint32_t filler;
    };

    CodeArithmetic arithmetic;
    std::uint32_t depth;
    bool has_row_zero_points;

    [[nodiscard]] SARDONYX_DEVICE Columns columns(const Addresses& at, int64_t first, int length) const {
        return {Requantization::columns(at, first, length), arithmetic.data.signed_zero_point(at)};
    }

    template <typename Tile>
    SARDONYX_DEVICE void write(const Addresses& at, const ImplicitFactors& factors, const Columns& known,
                               const ProductPlace& place, const OutputRun& run,
                               const StagedSums<std::uint32_t, Tile>& staged, const ColumnPack<float>& fetched) const {
        const std::uint32_t zero_point =
            has_row_zero_points ? arithmetic.data.signed_zero_point(at, place.matrix * factors.rows + place.row)
                                : known.filler;
        std::uint32_t total = 0;
        if (arithmetic.totals_rows) {
            const std::uint32_t fillers =
                round_up(factors.depth_chunks, Tile::kChunks) * kPackLanes<std::uint8_t> - depth;
            total = staged.margin() - fillers * known.filler - depth * zero_point;
        }
        convert(at, known.own, run, staged.sums(), zero_point, {{total, total, total, total}}, fetched);
    }
};

}  // namespace sardonyx::cuda
