#pragma once

#include "kernels/cuda/norm/row_pieces.cuh"

// Softmax and normalisation of the rows of a tensor. A team holds a row in its registers, so it is read once.
// A longer row is cut into parts, which are summarised in one launch and mapped in another. The output may be the
// input.

namespace sardonyx::cuda {

/// An input, broadcast to the output.
struct RowOperand {
    Locator elements;

    /// How far its elements are sure to be evenly spaced.
    enum class Reach : std::uint8_t { kElement, kPiece, kRow } reach = Reach::kElement;

    template <typename T>
    [[nodiscard]] SARDONYX_DEVICE Piece<T> gather(const T* start, int64_t first, int step, int length) const {
        // Each element enters at the front, because registers have no index.
        auto lanes = bits_as<Pack<T>>(typename Piece<T>::Words{});
#pragma unroll 1
        for (int lane = length - 1; lane >= 0; --lane) {
#pragma unroll
            for (int place = kPackLanes<T> - 1; place > 0; --place) {
                lanes[place] = lanes[place - 1];
            }
            lanes[0] = start[elements.offset(first + lane * step)];
        }
        return Piece<T>::of(lanes);
    }
};

enum class RowStage : std::uint8_t { kWhole, kSummarize, kMap };

/// `threadIdx.y` and `blockIdx.x` choose a part of a row.
template <typename T, typename Statistic>
struct RowPass {
    static constexpr int kThreads = kMaxTeamSize;
    static constexpr int kLanes = kPackLanes<T>;
    using Summary = typename Statistic::Summary;
    using Held = Piece<T>[kPiecesPerThread];

    Statistic statistic;
    RowStage stage = RowStage::kWhole;

    /// A piece's elements lie 2^this apart. Rows that are not aligned interleave their pieces across the team, so that
    /// a warp still reads adjacent elements.
    int lane_shift = 0;

    int64_t rows = 0;
    int64_t row_length = 0;
    Extent parts;
    std::array<RowOperand, kRowInputs<Statistic>> inputs{};

    /// What one thread has of a part.
    struct Share {
        int64_t first;
        int spacing;  ///< From piece to piece.
        int step;
        int left;  ///< The elements from `first` to the end of the part.
        int lane_shift;

        [[nodiscard]] SARDONYX_DEVICE int64_t start(int piece) const { return first + piece * spacing; }
        [[nodiscard]] SARDONYX_DEVICE int length(int piece) const {
            return clamped((left - piece * spacing + step - 1) >> lane_shift, 0, kLanes);
        }
    };

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t task = static_cast<int64_t>(blockIdx.x) * blockDim.y + threadIdx.y;
        int64_t row = task;
        const int64_t part = parts.take_coordinate(row);
        if (row >= rows) {
            return;
        }
        const Team team;
        const int spacing = team.size() * kLanes;
        const int64_t begin = part * spacing * kPiecesPerThread;
        const auto count = static_cast<int>(least(row_length - begin, spacing * kPiecesPerThread));
        const int place = lane_shift == 0 ? team.rank() * kLanes : team.rank();
        const Share own{row * row_length + begin + place, spacing, 1 << lane_shift, count - place, lane_shift};

        Held x;
        Held gains{};
        Held shifts{};
        load_input(at.inputs[kRowData], inputs[kRowData], 0, own, x);
        if constexpr (Statistic::kIsNormalization) {
            if (at.inputs[kRowResidual] != nullptr) {
                add_residual(at, own, x);
            }
            const bool writes = stage != RowStage::kSummarize;
            load_input(writes ? at.inputs[kRowGain] : nullptr, inputs[kRowGain], 1, own, gains);
            load_input(writes ? at.inputs[kRowShift] : nullptr, inputs[kRowShift], 0, own, shifts);
        }

        auto* const summaries = reinterpret_cast<Summary*>(at.scratch);
        const Summary summary = stage == RowStage::kMap ? summaries[row] : summarize(team, count, own, x);
        if (stage != RowStage::kSummarize) {
            write(at, statistic.map_of(summary), own, x, gains, shifts);
        } else if (team.rank() == 0) {
            summaries[rows + task] = summary;
        }
    }

    SARDONYX_DEVICE static void load_input(const void* data, const RowOperand& operand, float neutral, const Share& own,
                                           Held& loaded) {
        using enum RowOperand::Reach;
#pragma unroll
        for (Piece<T>& piece : loaded) {
            piece = Piece<T>::filled_with(static_cast<T>(neutral));
        }
        if (data == nullptr) {
            return;
        }
        const auto* const start = static_cast<const T*>(data);
        const int64_t step = operand.elements.step();
        const T* first = start + operand.elements.offset(own.first);
#pragma unroll
        for (int piece = 0; piece < kPiecesPerThread; ++piece) {
            const int length = own.length(piece);
            if (length == 0) {
                return;
            }
            if (piece > 0) {
                first = operand.reach == kRow ? first + own.spacing * step
                                              : start + operand.elements.offset(own.start(piece));
            }
            loaded[piece] = operand.reach == kElement ? operand.gather(start, own.start(piece), own.step, length)
                                                      : Piece<T>::load(first, own.step * step, length);
        }
    }

    SARDONYX_DEVICE void add_residual(const Addresses& at, const Share& own, Held& x) const {
        Held residual;
        load_input(at.inputs[kRowResidual], inputs[kRowResidual], 0, own, residual);
        T* const kept = stage != RowStage::kSummarize ? static_cast<T*>(at.further_outputs[0]) : nullptr;
#pragma unroll
        for (int piece = 0; piece < kPiecesPerThread; ++piece) {
            x[piece] = sum_of(x[piece], residual[piece]);
            if (kept != nullptr && own.length(piece) > 0) {
                x[piece].store(kept + own.start(piece), own.step, own.length(piece));
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Summary summarize(const Team& team, int count, const Share& own,
                                                    const Held& x) const {
        return statistic.summarize(team, static_cast<float>(count), [&](const auto& visit) {
#pragma unroll
            for (int piece = 0; piece < kPiecesPerThread; ++piece) {
                const int length = own.length(piece);
                if (length == kLanes) {
                    visit_elements<Statistic>(x[piece], kLanes, visit);  // Without the tests of each lane.
                } else if (length > 0) {
                    visit_elements<Statistic>(x[piece], length, visit);
                }
            }
        });
    }

    SARDONYX_DEVICE void write(const Addresses& at, const typename Statistic::Map& map, const Share& own, const Held& x,
                               const Held& gains, const Held& shifts) const {
#pragma unroll
        for (int piece = 0; piece < kPiecesPerThread; ++piece) {
            if (own.length(piece) == 0) {
                return;
            }
            const Piece<T> result = result_of(statistic, map, x[piece], gains[piece], shifts[piece]);
            result.store(static_cast<T*>(at.output) + own.start(piece), own.step, own.length(piece));
        }
    }
};

}  // namespace sardonyx::cuda
