#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/tensor/geometry.h"

namespace sardonyx {

/// Of RotatePairs, which is rotary position embedding (RoPE) with tables of cosines and sines.
struct RopeParameters {
    int64_t token_axis = 2;    ///< 1 or 2. The heads have the other.
    bool interleaved = false;  ///< Whether a pair is two neighbours, or an element from each half.

    /// How many elements the pairs must fill, where zero means a whole head.
    std::optional<int64_t> width;
};

/// One call of RotatePairs. Heads are contiguous, and the tables and positions are row-major.
struct RopeShape {
    /// Of the batch, the tokens and the heads.
    using HeadStrides = std::array<int64_t, 3>;

    int64_t entries;
    int64_t tokens;
    int64_t heads;
    int64_t size;
    int64_t pairs;
    int64_t table_rows;
    bool interleaved;
    HeadStrides input;
    HeadStrides output;

    /// Whether the positions list every token, or only the first of each entry.
    bool lists_every_token;
    int64_t entry_stride;

    /// `inputs` are those of the operator.
    static RopeShape of(const RopeParameters& parameters, std::span<const Geometry> inputs, const Geometry& result) {
        const int64_t token_axis = parameters.token_axis;
        const int64_t head_axis = 3 - token_axis;
        const auto strides = [&](const Geometry& tensor) {
            return HeadStrides{tensor.strides[0], tensor.strides[token_axis], tensor.strides[head_axis]};
        };
        const Shape& table = inputs[1].shape;
        const Shape& listed = inputs.size() > 3 ? inputs[3].shape : table;
        const int64_t listed_for_entry = listed.size() >= 2 ? result.shape[token_axis] : 1;
        return {.entries = result.shape[0],
                .tokens = result.shape[token_axis],
                .heads = result.shape[head_axis],
                .size = result.shape[3],
                .pairs = table.back(),
                .table_rows = table[0],
                .interleaved = parameters.interleaved,
                .input = strides(inputs[0]),
                .output = strides(result),
                .lists_every_token = listed.size() >= 2,
                .entry_stride = listed.empty() || listed[0] == 1 ? 0 : listed_for_entry};
    }

    static constexpr int64_t offset(const HeadStrides& strides, int64_t entry, int64_t token, int64_t head) {
        return entry * strides[0] + token * strides[1] + head * strides[2];
    }

    /// Where a token finds its position. Without positions, this is its row of the tables.
    [[nodiscard]] constexpr int64_t position_index(int64_t entry, int64_t token) const {
        return entry * entry_stride + (lists_every_token ? token : 0);
    }

    /// The row of the tables for a token that has found `position`, or -1 if there is none.
    [[nodiscard]] constexpr int64_t table_row(int64_t position, int64_t token) const {
        const int64_t advance = lists_every_token ? 0 : token;
        return position >= 0 && position < table_rows - advance ? position + advance : -1;
    }
};

}  // namespace sardonyx
