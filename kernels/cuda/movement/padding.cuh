#pragma once

#include "kernels/common/pad_mode.h"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/words.cuh"

namespace sardonyx::cuda {

/// Writes a dense output, whose rows are its innermost axes that are not padded. Input 2 is the constant, or null.
struct PaddedCopy {
    struct Axis {
        Extent output_size;
        int64_t start;  ///< Of the input, in the output.
        int64_t input_size;
        int64_t input_stride;  ///< In bytes.
    };

    RowWords words;
    int element_size;
    PadMode mode;
    int64_t input_offset;  ///< Of what is left once negative amounts have cropped it.
    int rank;
    std::array<Axis, kMaxRank> axes;  ///< The innermost in the output's memory first.

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        std::byte* const to = output_bytes(at, index * words.size());
        int64_t offset = input_offset + words.take_offset(index);
#pragma unroll 1
        for (int depth = 0; depth < rank; ++depth) {
            const Axis& axis = axes[depth];
            int64_t position = axis.output_size.take_coordinate(index) - axis.start;
            if (position < 0 || position >= axis.input_size) {
                if (mode == PadMode::kConstant) {
                    return {nullptr, to};
                }
                position = folded(position, axis.input_size);
            }
            offset += position * axis.input_stride;
        }
        return {input_bytes(at, 0, offset), to};
    }

    /// The constant, repeated.
    [[nodiscard]] SARDONYX_DEVICE std::uint64_t filler(const Addresses& at) const {
        const bool has_constant = mode == PadMode::kConstant && at.inputs[2] != nullptr;
        std::uint64_t bits = has_constant ? load_bits(element_size, at.inputs[2], 0) : 0;
        for (int width = 8 * element_size; width < 64; width *= 2) {
            bits |= bits << width;
        }
        return bits;
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t folded(int64_t position, int64_t size) const {
        if (mode == PadMode::kEdge || size == 1) {
            return clamped(position, 0, size - 1);
        }
        const int64_t period = mode == PadMode::kWrap ? size : 2 * (size - 1);
        const int64_t remainder = position % period;
        const int64_t phase = remainder < 0 ? remainder + period : remainder;
        return phase < size ? phase : period - phase;
    }
};

/// Keeps a triangle of row-major matrices, an element at a time. Input 1 is the diagonal, or null for the main one.
struct TriangleCopy {
    RowWords words;
    Extent rows;
    Extent columns;
    bool upper;
    ElementType diagonal_type;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const int64_t offset = index * words.size();
        const int64_t column = columns.take_coordinate(index);
        const int64_t distance = column - rows.take_coordinate(index);
        const int64_t diagonal = at.inputs[1] != nullptr ? load_index(diagonal_type, at.inputs[1], 0) : 0;
        const bool is_kept = upper ? distance >= diagonal : distance <= diagonal;
        return {is_kept ? input_bytes(at, 0, offset) : nullptr, output_bytes(at, offset)};
    }
};

}  // namespace sardonyx::cuda
