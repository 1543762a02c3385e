#pragma once

#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/movement/movement.h"

namespace sardonyx::cuda {

struct StridedCopy {
    int64_t tasks;
    int element_size;
    Walk<2> walk;  ///< The destination and the source. A piece has adjacent elements in both.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<2>::Piece piece = walk.piece(task);
        copy_run(element_size, at.inputs[0], piece.offsets[1], at.output, piece.offsets[0], piece.length);
    }
};

/// Copies between a listed tensor, which has an element for each task, and the places in a table that indices pick.
/// Input 1 is the indices. A gather reads the table from input 0, and a scatter the listed tensor from input 2.
struct IndexedCopy {
    /// Where indices repeat, the last update wins. So a scatter takes three launches, which keep a ticket in the
    /// scratch memory for each element of the table.
    enum class Step : std::uint8_t { kGather, kClearTickets, kClaim, kScatter };

    /// An axis of the table that one index of a tuple runs along.
    struct Axis {
        int64_t size;
        int64_t stride;
    };

    int64_t tasks;
    int element_size;
    Step step;
    Walk<3> walk;  ///< The listed tensor, the table without its indexed axes, and the first index of each tuple.
    ElementType index_type;
    int tuple_length;
    int64_t tuple_step;
    std::array<Axis, kMaxRank> axes;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<3>::Piece piece = walk.piece(task);
        int64_t place = piece.offsets[1];
        for (int part = 0; part < tuple_length; ++part) {
            const int64_t index = load_index(index_type, at.inputs[1], piece.offsets[2] + part * tuple_step);
            if (index < -axes[part].size || index >= axes[part].size) {
                report(at, Fault::kIndex, index);
                return;
            }
            place += (index < 0 ? index + axes[part].size : index) * axes[part].stride;
        }
        if (step == Step::kGather) {
            copy_run(element_size, at.inputs[0], place, at.output, piece.offsets[0], piece.length);
            return;
        }
        int64_t& ticket = reinterpret_cast<int64_t*>(at.scratch)[place];
        if (step == Step::kClearTickets) {
            ticket = 0;
        } else if (step == Step::kClaim) {
            raise_atomically(ticket, task);
        } else if (ticket == task) {
            copy_run(element_size, at.inputs[2], piece.offsets[0], at.output, place, piece.length);
        }
    }
};

/// Writes a dense output, one element for each task. Input 2 is the constant, or null for zero.
struct PaddedCopy {
    struct Axis {
        int64_t output_size;
        int64_t start;  ///< Of the input, in the output.
        int64_t input_size;
        int64_t input_stride;
    };

    int64_t tasks;
    int element_size;
    PadMode mode;
    int64_t input_offset;  ///< Of what is left once negative amounts have cropped it.
    int rank;
    std::array<Axis, kMaxRank> axes;  ///< The innermost in the output's memory first.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        int64_t offset = input_offset;
        for (int index = 0; index < rank; ++index) {
            const Axis& axis = axes[index];
            int64_t position = take_coordinate(rest, axis.output_size) - axis.start;
            if (position < 0 || position >= axis.input_size) {
                if (mode == PadMode::kConstant) {
                    copy_run(element_size, at.inputs[2], 0, at.output, task);
                    return;
                }
                position = folded(position, axis.input_size);
            }
            offset += position * axis.input_stride;
        }
        copy_run(element_size, at.inputs[0], offset, at.output, task);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t folded(int64_t position, int64_t size) const {
        if (mode == PadMode::kEdge || size == 1) {
            return clamped(position, 0, size - 1);
        }
        const int64_t period = mode == PadMode::kWrap ? size : 2 * (size - 1);
        const int64_t phase = (position % period + period) % period;
        return phase < size ? phase : period - phase;
    }
};

/// Keeps a triangle of row-major matrices. Input 1 is the diagonal, or null for the main one.
struct TriangleCopy {
    int64_t tasks;
    int element_size;
    int64_t rows;
    int64_t columns;
    bool upper;
    ElementType diagonal_type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        const int64_t column = take_coordinate(rest, columns);
        const int64_t distance = column - take_coordinate(rest, rows);
        const int64_t diagonal = at.inputs[1] != nullptr ? load_index(diagonal_type, at.inputs[1], 0) : 0;
        const bool is_kept = upper ? distance >= diagonal : distance <= diagonal;
        copy_run(element_size, is_kept ? at.inputs[0] : nullptr, task, at.output, task);
    }
};

}  // namespace sardonyx::cuda
