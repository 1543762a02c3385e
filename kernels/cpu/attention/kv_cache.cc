#include "kernels/cpu/attention/kv_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "core/fail.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// Threads share out a head in stretches of this many slots.
constexpr int64_t kTaskSlots = 256;

constexpr int64_t kBytesPerCycle = 8;

/// Calls `body(head, slots)` for stretches that cover the first `slot_count` slots of every head.
template <typename Body>
void share_out(const CacheShape& shape, int64_t slot_count, ThreadPool& pool, const Body& body) {
    const int64_t stretches = ceil_divide(slot_count, kTaskSlots);
    const int64_t cost = std::min(slot_count, kTaskSlots) * shape.size * shape.element_size / kBytesPerCycle + 1;
    pool.parallel_for(shape.size > 0 ? shape.entries * shape.heads * stretches : 0, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t first = task % stretches * kTaskSlots;
            body(task / stretches, KeyRange{first, std::min(first + kTaskSlots, slot_count)});
        }
    });
}

}  // namespace

void CacheUpdate::write(int64_t head, int64_t kept, KeyRange slots) const {
    const int64_t row_size = shape.size * shape.element_size;
    const auto offset = [&](const CacheShape::TokenStrides& strides, int64_t token) {
        return CacheShape::offset(strides, head / shape.heads, head % shape.heads, token) * shape.element_size;
    };
    const auto slot_at = [&](int64_t slot) { return static_cast<std::byte*>(present) + offset(shape.present, slot); };
    const auto copy = [&](const void* source, const CacheShape::TokenStrides& strides, KeyRange place) {
        const KeyRange part = slots.within(place);
        const int64_t at_once = strides[2] == shape.size && shape.present[2] == shape.size ? part.size() : 1;
        for (int64_t slot = part.begin; slot < part.end && row_size > 0; slot += at_once) {
            std::memcpy(slot_at(slot), static_cast<const std::byte*>(source) + offset(strides, slot - place.begin),
                        at_once * row_size);
        }
    };
    const int64_t filled = kept + shape.fresh_tokens;
    copy(past, shape.past, {0, kept});
    copy(fresh, shape.fresh, {kept, filled});
    const int64_t unfilled = std::max(slots.begin, filled);
    const int64_t at_once = shape.present[2] == shape.size ? slots.end - unfilled : 1;
    for (int64_t slot = unfilled; slot < slots.end; slot += at_once) {
        std::memset(slot_at(slot), 0, at_once * row_size);
    }
}

void CacheUpdate::concatenate(ThreadPool& pool) const {
    share_out(shape, shape.capacity, pool,
              [&](int64_t head, KeyRange slots) { write(head, shape.past_capacity, slots); });
}

void CacheUpdate::append(std::span<const int64_t> lengths, int64_t longest, ThreadPool& pool) const {
    for (const int64_t length : lengths) {
        require(length > 0 && length <= std::min(longest, shape.capacity),
                "a length of {} is not between 1 and the total of {}", length, longest);
        require(shape.kept_tokens(length) <= shape.past_capacity,
                "a length of {} is more than {} past and {} new tokens", length, shape.past_capacity,
                shape.fresh_tokens);
    }
    const bool is_in_place = present == past;
    share_out(shape, is_in_place ? shape.fresh_tokens : shape.capacity, pool, [&](int64_t head, KeyRange slots) {
        const int64_t kept = shape.kept_tokens(lengths[lengths.size() > 1 ? head / shape.heads : 0]);
        write(head, kept, is_in_place ? KeyRange{kept + slots.begin, kept + slots.end} : slots);
    });
}

void CacheSlide::run(std::span<const int64_t> lengths, int64_t* first_positions, ThreadPool& pool) const {
    const CacheShape& staging = shape.staging;
    const auto length_of = [&](int64_t entry) { return lengths[lengths.size() > 1 ? entry : 0]; };
    int64_t most_staged = 0;
    for (int64_t entry = 0; entry < staging.entries; ++entry) {
        require(length_of(entry) > 0, "a length of {} is not positive", length_of(entry));
        first_positions[entry] = shape.first_position(staging.kept_tokens(length_of(entry)));
        most_staged = std::max({most_staged, length_of(entry) - first_positions[entry], staging.fresh_tokens});
    }
    const auto resident_in = [&](int64_t entry) {
        return staging.kept_tokens(length_of(entry)) - first_positions[entry];
    };
    share_out(staging, most_staged, pool, [&](int64_t head, KeyRange slots) {
        CacheUpdate{staging, past, fresh, staged}.write(head, resident_in(head / staging.heads), slots);
    });
    share_out(shape.keeping, shape.keeping.capacity, pool, [&](int64_t head, KeyRange slots) {
        const int64_t entry = head / staging.heads;
        const int64_t first = shape.first_position(length_of(entry));
        const int64_t shift = first - first_positions[entry];
        const int64_t kept = length_of(entry) - first;
        const auto* const source =
            static_cast<const std::byte*>(staged) + shift * staging.present[2] * staging.element_size;
        const KeyRange changed{shift == 0 ? resident_in(entry) : 0, kept};
        CacheUpdate{shape.keeping, source, fresh, present}.write(head, kept,
                                                                 present == past ? slots.within(changed) : slots);
    });
}

}  // namespace sardonyx::cpu
