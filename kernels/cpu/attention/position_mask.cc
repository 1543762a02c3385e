#include "kernels/cpu/attention/position_mask.h"

#include <algorithm>
#include <limits>

#include "kernels/cpu/attention/entry_lists.h"

namespace sardonyx::cpu {
namespace {

void write_mask_row(const PositionMask& mask, int64_t entry, int64_t query, float* row) {
    const auto hide_outside = [&](int64_t start, int64_t end, float bias) {
        std::fill(row, row + std::clamp<int64_t>(start, 0, mask.keys), bias);
        std::fill(row + std::clamp<int64_t>(end, 0, mask.keys), row + mask.keys, bias);
    };
    std::fill_n(row, mask.keys, 0.0F);
    hide_outside(for_entry(mask.key_starts, entry, 0), for_entry(mask.key_ends, entry, mask.keys), mask.padding_bias);
    const auto [begin, end] = mask.window.seen_by(query, mask.queries, for_entry(mask.first_positions, entry, 0));
    hide_outside(begin, end, -std::numeric_limits<float>::infinity());
}

}  // namespace

void write_position_mask(const PositionMask& mask, float* output, ThreadPool& pool) {
    pool.parallel_for(mask.entries * mask.queries, mask.keys / 2 + 16, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            write_mask_row(mask, row / mask.queries, row % mask.queries, output + row * mask.keys);
        }
    });
}

}  // namespace sardonyx::cpu
