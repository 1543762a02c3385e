#include "kernels/cuda/selection/top_k.h"

#include "core/tensor/element_traits.h"
#include "kernels/cuda/selection/top_k.cuh"

namespace sardonyx::cuda {
namespace {

/// Fewer candidates are sorted at once.
constexpr int64_t kLeastToSelectFrom = 512;
constexpr int64_t kLeastChunkLength = 4096;
constexpr int64_t kCandidatesPerWinner = 8;

/// A chunk is counted in 32 bits.
constexpr int64_t kMostToSelect = 1 << 24;

std::uint64_t infinity_of(ElementType type) {
    switch (type) {
        case ElementType::kFloat16:
            return 0x7C00;
        case ElementType::kBFloat16:
            return 0x7F80;
        case ElementType::kFloat32:
            return 0x7F80'0000;
        case ElementType::kFloat64:
            return 0x7FF0'0000'0000'0000;
        default:
            return 0;
    }
}

OrderKeys order_keys(ElementType type, bool largest) {
    using enum ElementType;
    const auto size = static_cast<int>(element_size(type));
    const std::uint64_t top_bit = std::uint64_t{1} << (8 * size - 1);
    const bool is_unsigned = type == kUInt8 || type == kUInt16 || type == kUInt32 || type == kUInt64;
    return {size, is_unsigned ? 0 : top_bit, infinity_of(type), largest ? top_bit | (top_bit - 1) : 0};
}

}  // namespace

Job top_k(const Geometry& input, size_t axis, int64_t count, bool largest) {
    const int64_t length = input.shape[axis];
    const int64_t lines = input.without_axis(axis).element_count();
    Candidates candidates{.keys = order_keys(input.type, largest),
                          .step = Extent(element_count(input.shape.from(axis + 1))),
                          .length = length,
                          .kept = count,
                          .count = length};
    const auto position_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length)));
    const int64_t chunk_length = greatest(kLeastChunkLength, kCandidatesPerWinner * count);
    Job job;
    while (candidates.count > greatest(kLeastToSelectFrom, 2 * count) && count <= kMostToSelect) {
        const int64_t chunks = ceil_divide(candidates.count, chunk_length);
        const int64_t winners = (chunks - 1) * count + least(count, candidates.count - (chunks - 1) * chunk_length);
        const SelectBest select{.from = candidates,
                                .chunks = Extent(chunks),
                                .chunk_length = chunk_length,
                                .position_digits = ceil_divide(position_bits, SelectBest::kDigitBits),
                                .result_count = winners,
                                .result_offset = reserve_entries(job, lines * winners)};
        append(job,
               job_of(select, Grid{blocks_for(lines * chunks, 1), SelectBest::kThreads, sizeof(SelectBest::Tally)}));
        candidates.count = winners;
        candidates.scratch_offset = select.result_offset;
    }
    append_sort(job, candidates, lines, candidates.count);
    return job;
}

}  // namespace sardonyx::cuda
