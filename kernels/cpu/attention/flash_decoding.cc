#include "kernels/cpu/attention/flash_decoding.h"

#include <algorithm>
#include <cmath>

#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

void divide(const AttentionShape& shape, float total, float* sums) {
    if (shape.gives_zeros(total)) {
        std::fill_n(sums, shape.value_size, 0.0F);
        return;
    }
    std::transform(sums, sums + shape.value_size, sums, [factor = 1 / total](float sum) { return sum * factor; });
}

}  // namespace

FlashDecoding::FlashDecoding(const AttentionShape& shape, int64_t rows, Workspace& workspace)
    : shape_(shape),
      kernels_(attention_kernels()),
      seen_(workspace.take<RowKeys>(rows)),
      queries_(workspace.take(rows, shape.key_size)),
      scores_(workspace.take(rows, kBlockKeys)),
      addends_(workspace.take(rows, kBlockKeys)),
      penalties_(workspace.take(kBlockKeys)),
      tokens_(workspace.take(std::min(shape.key_count, kBlockKeys), std::max(shape.key_size, shape.value_size))) {}

void FlashDecoding::start(const SharedHead& head, const PartialSums& partial, bool with_sinks) {
    start_rows(head, 0, shape_.rows(), partial, with_sinks);
}

void FlashDecoding::start_rows(const SharedHead& head, int64_t first_row, int64_t rows, const PartialSums& partial,
                               bool with_sinks) {
    first_row_ = first_row;
    rows_ = rows;
    head.find_seen_keys(first_row, {seen_, static_cast<size_t>(rows)});
    head.start_softmax(first_row, rows, partial.largest, partial.totals, with_sinks);
    std::fill_n(partial.sums, rows * shape_.value_size, 0.0F);
    for (int64_t index = 0; index < rows; ++index) {
        std::copy_n(head.query(first_row + index), shape_.key_size, queries_ + index * shape_.key_size);
    }
}

void FlashDecoding::write_addends(const SharedHead& head, int64_t index, KeyRange keys, bool with_biases,
                                  float* addends) const {
    const RowKeys& seen = seen_[index];
    head.write_addends(first_row_ + index, seen, keys, with_biases, addends);
    for (const KeyRange side : {KeyRange{keys.begin, seen.clear.begin}, KeyRange{seen.clear.end, keys.end}}) {
        const KeyRange outside = keys.within(side);
        for (int64_t key = outside.begin; key < outside.end; ++key) {
            float& addend = addends[key - keys.begin];
            addend = seen.reach.contains(key) ? addend + seen.penalty : kMinusInfinity;
        }
    }
}

bool FlashDecoding::is_hidden_from_all(int64_t place) const {
    for (int64_t index = 0; index < rows_; ++index) {
        if (addends_[index * kBlockKeys + place] != kMinusInfinity) {
            return false;
        }
    }
    return shape_.parameters.hides();
}

void FlashDecoding::attend(const SharedHead& head, KeyRange keys, const PartialSums& partial) const {
    keys = keys.within(head.reach());
    for (int64_t first = keys.begin; first < keys.end; first += kBlockKeys) {
        attend_to_block(head, keys.within({first, first + kBlockKeys}), partial);
    }
}

void FlashDecoding::attend_to_block(const SharedHead& head, KeyRange keys, const PartialSums& partial) const {
    const auto is_clear = [&](const RowKeys& seen) { return seen.clear.covers(keys) && !seen.has_holes; };
    if (!head.has_bias() && std::all_of(seen_, seen_ + rows_, is_clear)) {
        return accumulate(head, keys, nullptr, partial);
    }
    for (int64_t index = 0; index < rows_; ++index) {
        write_addends(head, index, keys, true, addends_ + index * kBlockKeys);
    }
    KeyRange needed = keys;
    while (!needed.empty() && is_hidden_from_all(needed.end - 1 - keys.begin)) {
        --needed.end;
    }
    while (!needed.empty() && is_hidden_from_all(needed.begin - keys.begin)) {
        ++needed.begin;
    }
    accumulate(head, needed, addends_ + (needed.begin - keys.begin), partial);
}

void FlashDecoding::accumulate(const SharedHead& head, KeyRange keys, const float* addends,
                               const PartialSums& partial) const {
    if (keys.empty()) {
        return;
    }
    kernels_.score_keys({queries_, rows_, shape_.key_size}, head.keys().rows(keys, tokens_, kernels_.reads_halves),
                        {scores_, rows_, kBlockKeys});
    for (int64_t index = 0; index < rows_; ++index) {
        float* const scores = scores_ + index * kBlockKeys;
        const float scale = head.cap_scores(scores, keys.size());
        if (shape_.parameters.masking == Masking::kSelectsPenalty && addends != nullptr) {
            write_addends(head, index, keys, false, penalties_);
            drop_penalized_scores(penalties_, keys.size(), scores);
        }
        kernels_.continue_row({.scores = scores,
                               .addends = addends != nullptr ? addends + index * kBlockKeys : nullptr,
                               .keys = keys.size(),
                               .scale = scale,
                               .largest = partial.largest + index,
                               .totals = partial.totals + index,
                               .sums = partial.sums + index * shape_.value_size,
                               .value_size = shape_.value_size});
    }
    kernels_.weigh_values({scores_, rows_, kBlockKeys}, head.values().rows(keys, tokens_, kernels_.reads_halves),
                          {partial.sums, rows_, shape_.value_size});
    checkpoint(rows_ * keys.size() * (shape_.key_size + shape_.value_size + 64) / 16);
}

void FlashDecoding::finish(const SharedHead& head, int64_t parts, FunctionRef<PartialSums(int64_t)> part) {
    const int64_t size = shape_.value_size;
    for (int64_t row = 0; row < shape_.rows(); ++row) {
        float largest = part(0).largest[row];
        for (int64_t index = 1; index < parts; ++index) {
            largest = std::max(largest, part(index).largest[row]);
        }
        float* const result = head.result(row);
        std::fill_n(result, size, 0.0F);
        float total = 0;
        for (int64_t index = 0; index < parts; ++index) {
            const PartialSums partial = part(index);
            const float weight = std::exp(partial.largest[row] - largest);
            total += weight * partial.totals[row];
            std::transform(result, result + size, partial.sums + row * size, result,
                           [weight](float sum, float addend) { return sum + weight * addend; });
        }
        divide(shape_, total, result);
        mend(head, row);
    }
}

void FlashDecoding::mend(const SharedHead& head, int64_t row) {
    if (!head.may_hide_keys() || !has_nan(head.result(row), shape_.value_size)) {
        return;
    }
    float largest = 0;
    float total = 0;
    const PartialSums partial{head.result(row), &largest, &total};
    start_rows(head, row, 1, partial, true);
    const KeyRange reach = seen_->reach;
    const auto is_hidden = [](float addend) { return addend == kMinusInfinity; };
    for (int64_t first = reach.begin; first < reach.end; first += kBlockKeys) {
        const KeyRange block = reach.within({first, first + kBlockKeys});
        write_addends(head, 0, block, true, addends_);
        float* const end = addends_ + block.size();
        for (float* run_end = addends_; run_end != end;) {
            float* const run = std::find_if_not(run_end, end, is_hidden);
            run_end = std::find_if(run, end, is_hidden);
            accumulate(head, {first + (run - addends_), first + (run_end - addends_)}, run, partial);
        }
    }
    divide(shape_, total, partial.sums);
}

}  // namespace sardonyx::cpu
