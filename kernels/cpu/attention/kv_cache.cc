#include "kernels/cpu/attention/kv_cache.h"

#include <algorithm>
#include <cstddef>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/attention/entry_lists.h"

namespace sardonyx::cpu {

void append_to_cache(const CacheShape& shape, const void* past, const void* fresh, std::span<const int64_t> lengths,
                     void* present, ThreadPool& pool) {
    const int64_t heads = shape.fresh.shape[1];
    const int64_t tokens = shape.fresh.shape[2];
    for (const int64_t length : lengths) {
        require(length > 0 && length <= shape.longest, "a length of {} is not between 1 and the total of {}", length,
                shape.longest);
        require(length - tokens <= shape.past_capacity, "a length of {} is more than {} past and {} new tokens", length,
                shape.past_capacity, tokens);
    }
    const auto element_size = static_cast<int64_t>(bit_width(shape.fresh.type) / 8);
    const int64_t row_size = shape.fresh.shape[3] * element_size;
    const Strides& strides = shape.fresh.strides;
    pool.parallel_for(
        shape.fresh.shape[0] * heads, (present == past ? tokens : shape.capacity) * row_size / 8, [&](WorkRange range) {
            for (int64_t index = range.begin; index < range.end; ++index) {
                const int64_t kept = std::max<int64_t>(for_entry(lengths, index / heads, 0) - tokens, 0);
                std::byte* const begin = static_cast<std::byte*>(present) + index * shape.capacity * row_size;
                std::byte* end = begin;
                if (present == past) {
                    end += kept * row_size;
                } else if (kept > 0) {
                    end = std::copy_n(static_cast<const std::byte*>(past) + index * shape.past_capacity * row_size,
                                      kept * row_size, end);
                }
                for (int64_t token = 0; token < tokens; ++token) {
                    const int64_t offset = index / heads * strides[0] + index % heads * strides[1] + token * strides[2];
                    end = std::copy_n(static_cast<const std::byte*>(fresh) + offset * element_size, row_size, end);
                }
                std::fill(end, present == past ? end : begin + shape.capacity * row_size, std::byte{0});
            }
        });
}

}  // namespace sardonyx::cpu
