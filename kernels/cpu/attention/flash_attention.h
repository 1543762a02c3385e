#pragma once

#include <optional>

#include "kernels/cpu/attention/flash_decoding.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// Many rows of one shared head, on the calling thread. The keys come a block at a time, and each row carries its
/// softmax on from one block to the next, so the scores never leave the cache.
///
/// Everything is transposed, with a row in each lane of a *panel*. The softmax then needs no sums across lanes, and its
/// result is already packed for the product with the values.
///
/// A panel visits only the keys that one of its rows may weigh. Keys that are not hidden but only have a low addend are
/// left out on trial: if the largest score that they could have turns out to matter, the panel starts again with all.
class FlashAttention {
public:
    /// It has room for `panels` panels.
    FlashAttention(const AttentionShape& shape, int64_t panels, Workspace& workspace);

    /// `first_row` must be a multiple of the panel width, for results not to depend on how the rows are split.
    void run(const SharedHead& head, int64_t first_row, int64_t rows);

private:
    struct Panel {
        int64_t first_row;
        int64_t count;
        int64_t width;  ///< Whole vectors. Spare lanes see what the last row does.
        RowKeys* seen;
        float* queries;
        float* sums;
        float* largest;
        float* totals;

        KeyRange visited;
        KeyRange clear;  ///< For all of its rows.
        bool has_holes;
        bool is_pending;
        std::optional<float> highest_left_out;  ///< Of the addends of the keys that are left out on trial.
    };

    void start(const SharedHead& head, Panel& panel, bool leaves_out) const;
    void pack_queries(const SharedHead& head, const Panel& panel) const;
    void sweep(const SharedHead& head, std::span<Panel> panels, bool leaves_out);
    void visit(const SharedHead& head, Panel& panel, KeyRange block, bool leaves_out);
    void load(const SharedHead& head, KeyRange keys);
    void attend(const SharedHead& head, const Panel& panel, KeyRange keys, const float* addends) const;
    void finish(const SharedHead& head, const Panel& panel);

    /// These write `tile` and return true, unless nothing is added to the scores of these keys.
    bool write_addends(const SharedHead& head, const Panel& panel, KeyRange keys, bool with_biases, float* tile) const;
    bool write_biases(const SharedHead& head, const Panel& panel, KeyRange keys, bool with_biases, float* tile) const;

    /// The largest magnitude in the keys, or NaN unless they and the values are all finite.
    [[nodiscard]] float key_magnitude(const SharedHead& head) const;
    [[nodiscard]] bool left_out_keys_vanish(const Panel& panel, float largest_key) const;

    const AttentionShape& shape_;
    const VectorKernels& products_;
    const AttentionKernels& kernels_;
    FlashDecoding mender_;
    Panel* panels_;
    RowKeys* seen_;
    float* panel_memory_;
    KeyRange loaded_;
    float* keys_;    // A row for each loaded key.
    float* values_;  // A column for each.
    float* scores_;
    float* addends_;
    float* penalties_;
    float* staging_;  // Rows on their way into or out of a transposition.
};

}  // namespace sardonyx::cpu
