#pragma once

#include "kernels/cuda/norm/row_pieces.cuh"

// The usual case of `rows.cuh`: a team holds a whole row, and every operand has evenly spaced rows of aligned pieces.
// Finding the pieces of any other operand takes more instructions than the arithmetic, and longer than the memory.

namespace sardonyx::cuda {

/// `threadIdx.y` and `blockIdx.x` choose a row.
template <typename T, typename Statistic>
struct PlainRowPass {
    static constexpr int kThreads = kMaxTeamSize;
    static constexpr int kLanes = kPackLanes<T>;
    using Held = Piece<T>[kPiecesPerThread];

    Statistic statistic;
    int row_length = 0;
    int64_t rows = 0;
    std::array<int64_t, kRowInputs<Statistic>> row_strides{};

    /// Outputs are always aligned, but an input may be a view.
    static bool can_read(const Addresses& at) {
        std::uint64_t address_bits = 0;
        for (size_t input = 0; input < kRowInputs<Statistic>; ++input) {
            address_bits |= word_of(at.inputs[input]);
        }
        return address_bits % sizeof(Piece<T>) == 0;
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t row = static_cast<int64_t>(blockIdx.x) * blockDim.y + threadIdx.y;
        if (row >= rows) {
            return;
        }
        Held x;
        Held gains{};
        Held shifts{};
        load(at, kRowData, row, 0, x);
        if constexpr (Statistic::kIsNormalization) {
            Held residual;
            load(at, kRowResidual, row, 0, residual);
            load(at, kRowGain, row, 1, gains);
            load(at, kRowShift, row, 0, shifts);
            if (at.inputs[kRowResidual] != nullptr) {
                each_piece([&](int piece) { x[piece] = sum_of(x[piece], residual[piece]); });
            }
            if (at.further_outputs[0] != nullptr) {
                each_piece([&](int piece) { store(at.further_outputs[0], row, piece, x[piece]); });
            }
        }

        const auto each_element = [&](const auto& visit) {
            each_piece([&](int piece) { visit_elements<Statistic>(x[piece], kLanes, visit); });
        };
        const auto map = statistic.map_of(statistic.summarize(Team(), static_cast<float>(row_length), each_element));
        each_piece([&](int piece) {
            store(at.output, row, piece, result_of(statistic, map, x[piece], gains[piece], shifts[piece]));
        });
    }

    SARDONYX_DEVICE static int column_of(int piece) {
        return static_cast<int>(piece * blockDim.x + threadIdx.x) * kLanes;
    }

    template <typename Visitor>
    SARDONYX_DEVICE void each_piece(const Visitor& visit) const {
#pragma unroll
        for (int piece = 0; piece < kPiecesPerThread; ++piece) {
            if (column_of(piece) < row_length) {
                visit(piece);
            }
        }
    }

    SARDONYX_DEVICE void load(const Addresses& at, RowInput input, int64_t row, float neutral, Held& loaded) const {
#pragma unroll
        for (Piece<T>& piece : loaded) {
            piece = Piece<T>::filled_with(static_cast<T>(neutral));
        }
        if (at.inputs[input] != nullptr) {
            const T* const first = static_cast<const T*>(at.inputs[input]) + row * row_strides[input];
            each_piece(
                [&](int piece) { loaded[piece] = *reinterpret_cast<const Piece<T>*>(first + column_of(piece)); });
        }
    }

    SARDONYX_DEVICE void store(void* output, int64_t row, int piece, const Piece<T>& values) const {
        T* const first = static_cast<T*>(output) + row * row_length + column_of(piece);
        store_whole(reinterpret_cast<uint4*>(first), bits_as<uint4>(values));
    }
};

}  // namespace sardonyx::cuda
