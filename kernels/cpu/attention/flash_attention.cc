#include "kernels/cpu/attention/flash_attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>

#include "core/threading/checkpoint.h"
#include "kernels/cpu/gemm/packing.h"

namespace sardonyx::cpu {
namespace {

/// Whole tiles of scores, and whole rounds of the product with the values.
constexpr int64_t kKeyGrain = 12;
constexpr int64_t kMaxBlockKeys = 11 * kKeyGrain;

/// Exporters mask a key with this or less.
constexpr float kMaskingAddend = -1e4F;

/// A logit this far below the largest has a weight of exactly zero.
constexpr double kVanishingDistance = 200;

/// The queries, the sums, the largest logits and the totals.
int64_t floats_per_lane(const AttentionShape& shape) {
    return shape.key_size + shape.value_size + 2;
}

/// The tokens of a head lie far apart, where the processor does not foresee them. It is inlined because GCC may drop
/// the call to a function that does nothing but fetch.
[[gnu::always_inline]] inline void fetch_tokens(const Tokens::Matrix& tokens, int64_t count, int64_t size) {
    for (int64_t token = 0; tokens.strides.column == 1 && token < count; ++token) {
        for (int64_t element = 0; element < size; element += kFloatsPerLine) {
            __builtin_prefetch(tokens.elements + token * tokens.strides.row + element, 0, 2);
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

FlashAttention::FlashAttention(const AttentionShape& shape, int64_t panels, Workspace& workspace)
    : shape_(shape),
      products_(vector_kernels()),
      kernels_(attention_kernels()),
      mender_(shape, 1, workspace),
      panels_(workspace.take<Panel>(panels)) {
    const int64_t lanes = std::min(panels * products_.panel_width, round_up(shape.rows(), products_.lanes));
    const int64_t width = std::min(lanes, products_.panel_width);
    const int64_t keys = std::min(shape.key_count, kMaxBlockKeys);
    seen_ = workspace.take<RowKeys>(lanes);
    panel_memory_ = workspace.take(lanes, floats_per_lane(shape));
    keys_ = workspace.take(keys, shape.key_size);
    values_ = workspace.take(keys, shape.value_size);
    scores_ = workspace.take(keys, width);
    addends_ = workspace.take(keys, width);
    penalties_ = workspace.take(shape.parameters.masking == Masking::kSelectsPenalty ? keys : 0, width);
    staging_ = workspace.take(std::max(keys, width), std::max({shape.key_size, shape.value_size, width}));
}

void FlashAttention::run(const SharedHead& head, int64_t first_row, int64_t rows) {
    head.find_seen_keys(first_row, {seen_, static_cast<size_t>(rows)});
    std::fill(seen_ + rows, seen_ + round_up(rows, products_.lanes), seen_[rows - 1]);
    const std::span panels(panels_, static_cast<size_t>(ceil_divide(rows, products_.panel_width)));
    for (int64_t index = 0, done = 0; done < rows; ++index, done += products_.panel_width) {
        const int64_t count = std::min(products_.panel_width, rows - done);
        const int64_t width = round_up(count, products_.lanes);
        float* const queries = panel_memory_ + done * floats_per_lane(shape_);
        float* const sums = queries + shape_.key_size * width;
        float* const largest = sums + shape_.value_size * width;
        Panel& panel = *std::construct_at(panels_ + index, Panel{first_row + done, count, width, seen_ + done, queries,
                                                                 sums, largest, largest + width});
        pack_queries(head, panel);
        start(head, panel, true);
    }
    sweep(head, panels, true);

    const auto is_on_trial = [](const Panel& panel) { return panel.highest_left_out.has_value(); };
    if (std::ranges::any_of(panels, is_on_trial)) {
        const float largest_key = key_magnitude(head);
        for (Panel& panel : panels) {
            panel.is_pending = false;
            if (is_on_trial(panel) && !left_out_keys_vanish(panel, largest_key)) {
                start(head, panel, false);
            }
        }
        sweep(head, panels, false);
    }
    for (const Panel& panel : panels) {
        finish(head, panel);
    }
}

void FlashAttention::pack_queries(const SharedHead& head, const Panel& panel) const {
    Tokens::Matrix queries{head.query(panel.first_row), {shape_.queries.row, 1}};
    if (shape_.group == 1) {
        fetch_tokens(queries, panel.count, shape_.key_size);
    } else {
        queries = {staging_, {shape_.key_size, 1}};
        for (int64_t lane = 0; lane < panel.count; ++lane) {
            std::copy_n(head.query(panel.first_row + lane), shape_.key_size, staging_ + lane * shape_.key_size);
        }
    }
    pack_matrix(shape_.key_size, panel.count, queries.elements, {1, queries.strides.row}, panel.queries);
}

void FlashAttention::start(const SharedHead& head, Panel& panel, bool leaves_out) const {
    std::fill_n(panel.sums, shape_.value_size * panel.width, 0.0F);
    head.start_softmax(panel.first_row, panel.width, panel.largest, panel.totals, true);
    const std::span<const RowKeys> rows(panel.seen, head.all_rows_see_alike() ? 1 : static_cast<size_t>(panel.count));
    // A bias could make up for a penalty.
    const bool trusts_penalties = leaves_out && !head.has_bias() && shape_.parameters.penalty <= kMaskingAddend;
    KeyRange reach;
    KeyRange visited;
    KeyRange clear = rows.front().clear;
    bool has_holes = false;
    for (const RowKeys& seen : rows) {
        reach = reach.hull(seen.reach);
        visited = visited.hull(trusts_penalties ? seen.clear : seen.reach);
        clear = clear.within(seen.clear);
        has_holes |= seen.has_holes;
    }
    panel.visited = visited;
    panel.clear = clear;
    panel.has_holes = has_holes;
    panel.is_pending = true;
    panel.highest_left_out = visited.covers(reach) ? std::nullopt : std::optional(shape_.parameters.penalty);
}

void FlashAttention::sweep(const SharedHead& head, std::span<Panel> panels, bool leaves_out) {
    KeyRange wanted;
    for (const Panel& panel : panels) {
        wanted = panel.is_pending ? wanted.hull(panel.visited) : wanted;
    }
    if (wanted.empty()) {
        return;
    }
    // The blocks are of nearly equal size, and do not depend on which rows this thread has.
    const int64_t key_count = head.reach().end;
    const int64_t block_keys = round_up(ceil_divide(key_count, ceil_divide(key_count, kMaxBlockKeys)), kKeyGrain);
    for (int64_t first = wanted.begin / block_keys * block_keys; first < wanted.end; first += block_keys) {
        const KeyRange block = wanted.within({first, first + block_keys});
        loaded_ = {};
        for (Panel& panel : panels) {
            if (panel.is_pending) {
                visit(head, panel, block, leaves_out);
            }
        }
        checkpoint(std::ssize(panels) * products_.panel_width * block.size() * (floats_per_lane(shape_) + 32) / 16);
    }
}

void FlashAttention::visit(const SharedHead& head, Panel& panel, KeyRange block, bool leaves_out) {
    KeyRange keys = block.within(panel.visited);
    const bool has_addends = !keys.empty() && write_addends(head, panel, keys, true, addends_);
    if (has_addends && leaves_out && head.has_bias()) {
        // A model's own causal or padding mask is low for the last keys.
        const TrimmedTile trimmed = kernels_.trim(addends_, keys.size(), panel.width, kMaskingAddend);
        const bool are_hidden = shape_.parameters.hides() && trimmed.highest == kMinusInfinity;
        if (trimmed.keys < keys.size() && !are_hidden) {
            panel.highest_left_out = std::max(panel.highest_left_out.value_or(kMinusInfinity), trimmed.highest);
        }
        keys.end = keys.begin + trimmed.keys;
    }
    if (keys.empty()) {
        return;
    }
    if (loaded_.empty()) {
        load(head, block);
    }
    attend(head, panel, keys, has_addends ? addends_ : nullptr);
}

void FlashAttention::load(const SharedHead& head, KeyRange keys) {
    loaded_ = keys;
    const Tokens::Matrix values = head.values().floats(keys, staging_);
    fetch_tokens(values, keys.size(), shape_.value_size);
    head.keys().copy(keys, keys_);
    copy_matrix(sizeof(float), shape_.value_size, keys.size(), values.elements,
                {values.strides.column, values.strides.row}, values_, {keys.size(), 1});
}

bool FlashAttention::write_biases(const SharedHead& head, const Panel& panel, KeyRange keys, bool with_biases,
                                  float* tile) const {
    const int64_t count = keys.size();
    if (!panel.has_holes && !(with_biases && head.has_bias())) {
        return false;
    }
    if (!panel.has_holes && head.has_one_bias_for_all_rows()) {
        head.write_addends(panel.first_row, *panel.seen, keys, true, staging_);
        const bool adds_something = kernels_.largest_magnitude({staging_, 1, count, count}) != 0;
        if (adds_something) {
            kernels_.spread(staging_, count, panel.width, tile);
        }
        return adds_something;
    }
    Tokens::Matrix rows{staging_, {count, 1}};
    if (const HeadStrides& bias = shape_.biases[0];
        !panel.has_holes && shape_.group == 1 && !shape_.biases[1].is_given()) {
        rows = {head.first_bias(panel.first_row) + keys.begin * bias.column, {bias.row, bias.column}};
    } else {
        for (int64_t lane = 0; lane < panel.count; ++lane) {
            head.write_addends(panel.first_row + lane, panel.seen[lane], keys, with_biases, staging_ + lane * count);
        }
    }
    const auto [row_step, key_step] = rows.strides;
    copy_matrix(sizeof(float), count, panel.count, rows.elements, {key_step, row_step}, tile, {panel.width, 1});
    copy_matrix(sizeof(float), count, panel.width - panel.count, rows.elements + (panel.count - 1) * row_step,
                {key_step, 0}, tile + panel.count, {panel.width, 1});
    return true;
}

bool FlashAttention::write_addends(const SharedHead& head, const Panel& panel, KeyRange keys, bool with_biases,
                                   float* tile) const {
    const bool is_written = write_biases(head, panel, keys, with_biases, tile);
    if (panel.clear.covers(keys)) {
        return is_written;
    }
    if (!is_written) {
        std::fill_n(tile, keys.size() * panel.width, 0.0F);
    }
    const auto penalize_outside = [&](KeyRange SeenKeys::* range, bool hides_all) {
        std::array<float, kMaxPanelWidth> begins;
        std::array<float, kMaxPanelWidth> ends;
        std::array<float, kMaxPanelWidth> penalties;
        for (int64_t lane = 0; lane < panel.width; ++lane) {
            const KeyRange inside = keys.within(panel.seen[lane].*range);
            begins[lane] = static_cast<float>(inside.begin - keys.begin);
            ends[lane] = static_cast<float>(inside.end - keys.begin);
            penalties[lane] = hides_all ? kMinusInfinity : panel.seen[lane].penalty;
        }
        kernels_.penalize_outside({begins.data(), ends.data(), penalties.data(), shape_.parameters.hides()},
                                  keys.size(), panel.width, tile);
    };
    penalize_outside(&SeenKeys::clear, false);
    if (shape_.parameters.masking == Masking::kPenalizesPadding) {
        penalize_outside(&SeenKeys::reach, true);
    }
    return true;
}

void FlashAttention::attend(const SharedHead& head, const Panel& panel, KeyRange keys, const float* addends) const {
    const int64_t key_size = shape_.key_size;
    const int64_t first = keys.begin - loaded_.begin;
    multiply(products_, {keys_ + first * key_size, keys.size(), key_size, key_size}, panel.queries, panel.width,
             scores_, false);
    const float scale = head.cap_scores(scores_, keys.size() * panel.width);
    if (shape_.parameters.masking == Masking::kSelectsPenalty && write_addends(head, panel, keys, false, penalties_)) {
        drop_penalized_scores(penalties_, keys.size() * panel.width, scores_);
    }
    kernels_.continue_tile(
        {scores_, addends, keys.size(), scale, panel.largest, panel.totals, panel.sums, shape_.value_size},
        panel.width);
    multiply(products_, {values_ + first, shape_.value_size, keys.size(), loaded_.size()}, scores_, panel.width,
             panel.sums, true);
}

float FlashAttention::key_magnitude(const SharedHead& head) const {
    const KeyRange reach = head.reach();
    float largest = 0;
    for (int64_t first = reach.begin; first < reach.end; first += kMaxBlockKeys) {
        const KeyRange block = reach.within({first, first + kMaxBlockKeys});
        const float keys = kernels_.largest_magnitude(head.keys().rows(block, staging_, false));
        const float values = kernels_.largest_magnitude(head.values().rows(block, staging_, false));
        if (!std::isfinite(keys) || !std::isfinite(values)) {
            return std::numeric_limits<float>::quiet_NaN();
        }
        largest = std::max(largest, keys);
    }
    return largest;
}

bool FlashAttention::left_out_keys_vanish(const Panel& panel, float largest_key) const {
    constexpr double kRounding = 1.0 / 64;  // Far more than that of a product, or of its sum with an addend.
    const double largest_query = kernels_.largest_magnitude({panel.queries, 1, shape_.key_size * panel.width, 0});
    const double product = (1 + kRounding) * static_cast<double>(shape_.key_size) * largest_query * largest_key;
    const double score = product * std::abs(shape_.scale);
    const double limit = panel.highest_left_out.value_or(0) * (1 - kRounding) + score + kVanishingDistance;
    return product + score < std::numeric_limits<float>::max() &&
           std::all_of(panel.largest, panel.largest + panel.count, [&](float largest) { return limit < largest; });
}

void FlashAttention::finish(const SharedHead& head, const Panel& panel) {
    const int64_t size = shape_.value_size;
    if (shape_.gives_zeros(0) && !shape_.parameters.zero_nan) {
        std::replace(panel.totals, panel.totals + panel.width, 0.0F, 1.0F);  // The sums of such a row are zeros.
    }
    kernels_.divide_tile(panel.sums, size, panel.width, panel.totals, shape_.parameters.zero_nan);
    if (shape_.group == 1) {
        copy_matrix(sizeof(float), panel.count, size, panel.sums, {1, panel.width}, head.result(panel.first_row),
                    {shape_.output.row, 1});
    } else {
        copy_matrix(sizeof(float), panel.count, size, panel.sums, {1, panel.width}, staging_, {size, 1});
        for (int64_t lane = 0; lane < panel.count; ++lane) {
            std::copy_n(staging_ + lane * size, size, head.result(panel.first_row + lane));
        }
    }
    const bool is_spoiled = head.may_hide_keys() && has_nan(panel.sums, size * panel.width);
    for (int64_t lane = 0; is_spoiled && lane < panel.count; ++lane) {
        mender_.mend(head, panel.first_row + lane);
    }
}

}  // namespace sardonyx::cpu
