#include "kernels/cpu/attention/flash_attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/attention/visible_attention.h"
#include "kernels/cpu/gemm/packing.h"

namespace sardonyx::cpu {
namespace {

/// Whole tiles of scores, and whole rounds of the product with the values.
constexpr int64_t kKeyGrain = 12;
constexpr int64_t kMaxBlockKeys = 11 * kKeyGrain;

/// Exporters hide a key with this or less.
constexpr float kHidingMask = -1e4F;

/// A logit this far below the largest has a weight of exactly zero.
constexpr double kVanishingDistance = 200;

int64_t whole_lines(int64_t rows, int64_t columns) {
    return round_up(checked_multiply(rows, columns), kFloatsPerLine);
}

float magnitude(const Extremes& extremes) {
    return std::max(extremes.highest, -extremes.lowest);
}

/// The keys and values of a head lie far apart, where the processor does not foresee them. It is inlined because
/// GCC may drop the call to a function that does nothing but fetch.
[[gnu::always_inline]] inline void fetch_tokens(const float* first, MatrixStrides strides, int64_t tokens,
                                                int64_t size) {
    for (int64_t token = 0; strides.column == 1 && token < tokens; ++token) {
        for (int64_t element = 0; element < size; element += kFloatsPerLine) {
            __builtin_prefetch(first + token * strides.row + element, 0, 2);
        }
    }
}

/// Multiplies evenly spaced rows by a panel, into another panel or onto it.
void multiply(const VectorKernels& kernels, StridedRows left, const float* panel, int64_t width, float* output,
              bool accumulates) {
    std::array<int64_t, kMaxBlockKeys> row_offsets;
    for (int64_t row = 0; row < std::min(left.count, kMaxBlockKeys); ++row) {
        row_offsets[row] = row * left.stride;
    }
    const DepthRun run{0, left.length};
    for (int64_t first = 0; first < left.count; first += kMaxBlockKeys) {
        const auto rows = static_cast<size_t>(std::min(left.count - first, kMaxBlockKeys));
        kernels.multiply_panel({.left = left.elements + first * left.stride,
                                .row_offsets = {row_offsets.data(), rows},
                                .runs = {&run, 1},
                                .panel = panel,
                                .columns = width,
                                .addend = accumulates ? output + first * width : nullptr,
                                .addend_stride = width,
                                .output = output + first * width,
                                .output_stride = width});
    }
}

}  // namespace

FlashAttention::FlashAttention(const HeadShape& shape) : kernels_(&vector_kernels()), shape_(shape) {
    const int64_t blocks = std::max<int64_t>(ceil_divide(shape.key_count, kMaxBlockKeys), 1);
    block_keys_ = round_up(ceil_divide(shape.key_count, blocks), kKeyGrain);
}

int64_t FlashAttention::panel_floats() const {
    return whole_lines(shape_.key_size + shape_.value_size + 2, kernels_->panel_width);
}

int64_t FlashAttention::workspace_size(int64_t queries) const {
    return whole_lines(block_keys_, shape_.key_size) + whole_lines(block_keys_, shape_.value_size) +
           2 * whole_lines(block_keys_, kernels_->panel_width) +
           whole_lines(ceil_divide(queries, kernels_->panel_width), panel_floats());
}

FlashAttention::Panel FlashAttention::panel_at(float* memory, int64_t count) const {
    const int64_t width = round_up(count, kernels_->lanes);
    float* const sums = memory + shape_.key_size * width;
    float* const largest = sums + shape_.value_size * width;
    return {count, width, memory, sums, largest, largest + width};
}

bool FlashAttention::run(const AttentionOperands& head, int64_t first_query, int64_t queries, float* workspace) const {
    const int64_t panel_width = kernels_->panel_width;
    KeyBlock block{.keys = workspace};
    block.values = block.keys + whole_lines(block_keys_, shape_.key_size);
    block.scores = block.values + whole_lines(block_keys_, shape_.value_size);
    block.mask = block.scores + whole_lines(block_keys_, panel_width);
    const auto for_each_panel = [&](const auto& visit) {
        float* memory = block.mask + whole_lines(block_keys_, panel_width);
        for (int64_t done = 0; done < queries; done += panel_width, memory += panel_floats()) {
            visit(panel_at(memory, std::min(panel_width, queries - done)), first_query + done);
        }
    };

    for_each_panel([&](const Panel& panel, int64_t query) { start(panel, head.queries + query * shape_.queries.row); });
    for (; block.first < shape_.key_count; block.first += block_keys_) {
        load(block, head);
        for_each_panel([&](const Panel& panel, int64_t query) {
            if (!shape_.mask) {
                return attend(panel, block, 0, block.count);
            }
            if (query == first_query || shape_.mask->row != 0 || panel.width != panel_width) {
                load_mask(block, panel, head.mask + query * shape_.mask->row);
            }
            attend_where_visible(panel, block);
        });
        checkpoint(queries * block.count * (shape_.key_size + shape_.value_size + 32) / 16);
    }
    bool is_spoiled = false;
    for_each_panel([&](const Panel& panel, int64_t query) {
        kernels_->divide_columns(panel.sums, shape_.value_size, panel.width, panel.totals,
                                 shape_.zero_nan || shape_.key_count == 0);
        copy_matrix(sizeof(float), panel.count, shape_.value_size, panel.sums, {1, panel.width},
                    head.output + query * shape_.output.row, shape_.output);
        is_spoiled |= shape_.skips_hidden && has_nan(panel.sums, shape_.value_size * panel.width);
    });
    return is_spoiled;
}

void FlashAttention::start(const Panel& panel, const float* queries) const {
    fetch_tokens(queries, shape_.queries, panel.count, shape_.key_size);
    pack_matrix(shape_.key_size, panel.count, queries, {shape_.queries.column, shape_.queries.row}, panel.queries);
    std::fill_n(panel.sums, shape_.value_size * panel.width, 0.0F);
    // It is finite, so that a first block that is all hidden gives weights of zero and not NaN.
    std::fill_n(panel.largest, panel.width, std::numeric_limits<float>::lowest());
    std::fill_n(panel.totals, panel.width, 0.0F);
}

void FlashAttention::load(KeyBlock& block, const AttentionOperands& head) const {
    block.count = std::min(block_keys_, shape_.key_count - block.first);
    block.reach.reset();
    fetch_tokens(head.values + block.first * shape_.values.row, shape_.values, block.count, shape_.value_size);
    copy_matrix(sizeof(float), block.count, shape_.key_size, head.keys + block.first * shape_.keys.column,
                {shape_.keys.column, shape_.keys.row}, block.keys, {shape_.key_size, 1});
    copy_matrix(sizeof(float), shape_.value_size, block.count, head.values + block.first * shape_.values.row,
                {shape_.values.column, shape_.values.row}, block.values, {block.count, 1});
}

/// Spare lanes repeat the last query's mask, so that they hide what it hides.
void FlashAttention::load_mask(const KeyBlock& block, const Panel& panel, const float* mask) const {
    const auto [query_step, key_step] = shape_.mask.value();
    const float* const first = mask + block.first * key_step;
    copy_matrix(sizeof(float), block.count, panel.count, first, {key_step, query_step}, block.mask, {panel.width, 1});
    copy_matrix(sizeof(float), block.count, panel.width - panel.count, first + (panel.count - 1) * query_step,
                {key_step, 0}, block.mask + panel.count, {panel.width, 1});
}

float FlashAttention::reach_of(KeyBlock& block) const {
    if (!block.reach) {
        const float keys = magnitude(kernels_->find_extremes(block.keys, block.count * shape_.key_size));
        const float values = magnitude(kernels_->find_extremes(block.values, block.count * shape_.value_size));
        block.reach = std::isfinite(keys) && std::isfinite(values) ? keys : std::numeric_limits<float>::quiet_NaN();
    }
    return *block.reach;
}

/// A causal mask and padding hide the last keys. They are left out if no score could give them any weight.
void FlashAttention::attend_where_visible(const Panel& panel, KeyBlock& block) const {
    constexpr int64_t kStep = 4;
    int64_t visible = block.count;
    float hiding = -std::numeric_limits<float>::infinity();
    while (visible > 0) {
        const int64_t first = (visible - 1) / kStep * kStep;
        const Extremes mask =
            kernels_->find_extremes(block.mask + first * panel.width, (visible - first) * panel.width);
        if (!(mask.highest <= kHidingMask)) {
            break;
        }
        hiding = std::max(hiding, mask.highest);
        visible = first;
    }
    const bool are_hidden = shape_.skips_hidden && hiding == kHidden;
    // The end of a cache's filled part is found exactly, because what follows may be anything.
    while (are_hidden && visible > 0 &&
           kernels_->find_extremes(block.mask + (visible - 1) * panel.width, panel.width).highest == kHidden) {
        --visible;
    }
    attend(panel, block, 0, visible);
    if (visible == block.count || are_hidden) {
        return;
    }
    const double query_reach = magnitude(kernels_->find_extremes(panel.queries, shape_.key_size * panel.width));
    const double score = 2 * std::max(std::abs(shape_.scale), 1.0F) * static_cast<double>(shape_.key_size) *
                         query_reach * reach_of(block);
    // Half of the mask allows for the rounding of its sum with a score.
    const bool vanishes =
        score < std::numeric_limits<float>::max() &&
        hiding / 2 + score + kVanishingDistance < kernels_->find_extremes(panel.largest, panel.width).lowest;
    if (!vanishes) {
        attend(panel, block, visible, block.count);
    }
}

void FlashAttention::attend(const Panel& panel, const KeyBlock& block, int64_t first, int64_t end) const {
    if (first == end) {
        return;
    }
    const int64_t key_size = shape_.key_size;
    multiply(*kernels_, {block.keys + first * key_size, end - first, key_size, key_size}, panel.queries, panel.width,
             block.scores, false);
    kernels_->continue_softmax({.scores = block.scores,
                                .mask = shape_.mask ? block.mask + first * panel.width : nullptr,
                                .keys = end - first,
                                .width = panel.width,
                                .scale = shape_.scale,
                                .largest = panel.largest,
                                .totals = panel.totals,
                                .sums = panel.sums,
                                .sum_rows = shape_.value_size});
    multiply(*kernels_, {block.values + first, shape_.value_size, end - first, block.count}, block.scores, panel.width,
             panel.sums, true);
}

}  // namespace sardonyx::cpu
