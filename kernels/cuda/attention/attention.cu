#include "kernels/cuda/attention/attention.h"

#include <algorithm>
#include <bit>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/attention/flash_attention.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kMaxCount = int64_t{1} << 30;

/// Up to so many queries are a decoder's step. Its kernels are chosen whatever the number of keys, so that one recorded
/// graph serves a growing cache.
constexpr int64_t kMaxStepQueries = 4;

/// So many blocks keep enough copies in flight for a multiprocessor's share of the memory's speed.
constexpr int64_t kBlocksPerMultiprocessor = 3;

/// For more queries than that, a part is worth its merge only with so many keys.
constexpr int64_t kMinKeysOfPart = 256;

/// From here on, tiles of `kManyRows` waste little at the end of a head.
constexpr int64_t kLongRows = 512;

constexpr bool is_pack_aligned(std::uint64_t bytes) {
    return bytes % sizeof(Pack<float>) == 0;
}

int64_t count_blocks(const AttentionShape& shape, int tile_size, int rows) {
    return shape.entries * shape.shared_heads * ceil_divide(shape.rows(), rows) *
           ceil_divide(shape.value_size, tile_size);
}

BlockRows choose_rows(const AttentionShape& shape, int tile_size, const DeviceTraits& device) {
    if (shape.rows() <= kFewRows) {
        return kFewRows;
    }
    if (shape.query_count <= kMaxStepQueries) {
        return kSomeRows;
    }
    const int64_t blocks = count_blocks(shape, tile_size, kSomeRows);
    if (2 * blocks <= device.multiprocessors && shape.key_count < 2 * kMinKeysOfPart) {
        return kFewRows;
    }
    const bool has_plenty = blocks >= 2 * kBlocksPerMultiprocessor * device.multiprocessors;
    return has_plenty && shape.rows() >= kLongRows ? kManyRows : kSomeRows;
}

/// Into how many parts to split the keys, or zero if the blocks write the output themselves.
int64_t choose_parts(const AttentionShape& shape, int64_t blocks, int tile_keys, const DeviceTraits& device) {
    const int64_t wanted = kBlocksPerMultiprocessor * device.multiprocessors / blocks;
    if (shape.query_count <= kMaxStepQueries) {
        return wanted > 1 ? clamped(ceil_divide(shape.key_count, tile_keys), 1, wanted) : 0;
    }
    // Once no multiprocessor is idle, parts only even out the load, which gains less.
    const int64_t keys_of_part = blocks < device.multiprocessors ? kMinKeysOfPart : 2 * kMinKeysOfPart;
    const int64_t parts = least(wanted, shape.key_count / keys_of_part);
    return parts > 1 ? parts : 0;
}

/// Provided that the first element is aligned.
Transfer best_transfer(const HeadStrides& operand, int64_t size, ElementType tile_type) {
    int64_t all_steps = size | operand.head | operand.row;
    for (const int64_t stride : operand.entries) {
        all_steps |= stride;
    }
    if (!is_pack_aligned(static_cast<std::uint64_t>(all_steps) * element_size(operand.type))) {
        return Transfer::kOneByOne;
    }
    if (operand.type == tile_type) {
        return Transfer::kCopied;
    }
    return tile_type == ElementType::kFloat32 && is_float(operand.type) ? Transfer::kWidened : Transfer::kOneByOne;
}

template <typename Tiling>
Job attend_in_tiles(const AttentionShape& shape, const DeviceTraits& device, const PageTable& pages) {
    const int64_t blocks = count_blocks(shape, Tiling::kSize, Tiling::kRows);
    require(std::max({blocks, shape.rows(), shape.key_count}) <= kMaxCount,
            "cuda takes up to 2^30 heads, queries or keys in one attention");
    const int64_t parts = choose_parts(shape, blocks, Tiling::kKeys, device);
    const ElementType type = shape.queries.type;
    const bool has_ranges = shape.parameters.window.is_bounded() || shape.bound_count > 0;
    const FlashPlan plan{.problem = {shape, Divisor(shape.shared_heads), Divisor(shape.group), has_ranges, pages},
                         .row_tiles = Divisor(ceil_divide(shape.rows(), Tiling::kRows)),
                         .value_slices = Divisor(ceil_divide(shape.value_size, Tiling::kSize)),
                         .parts = {Divisor(greatest(parts, 1)), round_up(shape.value_size, kResultLanes)},
                         .leaves_parts = parts > 0,
                         .transfers = {best_transfer(shape.queries, shape.key_size, type),
                                       best_transfer(shape.keys, shape.key_size, type),
                                       best_transfer(shape.values, shape.value_size, type)}};
    const Grid grid{static_cast<unsigned>(blocks * greatest(parts, 1)), Tiling::kThreads,
                    FlashBlock<Tiling>::kSharedBytes};
    const int64_t rows = shape.entries * shape.shared_heads * shape.rows();

    const auto run = [plan, grid, rows](const Addresses& at, Queue& queue) {
        FlashAttention<Tiling> kernel{plan};
        for (size_t input = 0; input < plan.transfers.size(); ++input) {
            if (!is_pack_aligned(word_of(at.inputs[input]))) {
                kernel.plan.transfers[input] = Transfer::kOneByOne;
            }
        }
        launch(kernel, grid, at, queue);
        if (plan.leaves_parts) {
            const auto team = static_cast<int>(std::bit_floor(clamped(plan.parts.count.value() / 2, 1U, 32U)));
            const int64_t runs = rows * plan.parts.width / kResultLanes;
            launch(MergeOfParts<typename Tiling::T>{runs, {team}, plan.problem, plan.parts}, at, queue);
        }
    };
    const int64_t floats = checked_multiply(rows * parts, plan.parts.width + PartialRow::kTail);
    return {run, storage_size(ElementType::kFloat32, floats)};
}

/// With the smallest tile from `kSize` on that holds a head, or else the largest.
template <typename T, int kSize = 32>
Job attend_in(const AttentionShape& shape, const DeviceTraits& device, const PageTable& pages) {
    if constexpr (kSize < kLargestTileSize<T>) {
        if (greatest(shape.key_size, shape.value_size) > kSize) {
            return attend_in<T, 2 * kSize>(shape, device, pages);
        }
    }
    const BlockRows rows = choose_rows(shape, kSize, device);
    // Larger sums would not fit the registers.
    if constexpr (kSize == 64 && sizeof(T) == 2) {
        if (rows == kManyRows) {
            return attend_in_tiles<AttentionTiling<T, kSize, kManyRows>>(shape, device, pages);
        }
    }
    return rows == kFewRows ? attend_in_tiles<AttentionTiling<T, kSize, kFewRows>>(shape, device, pages)
                            : attend_in_tiles<AttentionTiling<T, kSize, kSomeRows>>(shape, device, pages);
}

}  // namespace

Job attend(const AttentionShape& shape, const DeviceTraits& device, const PageTable& pages) {
    if (shape.entries * shape.shared_heads * shape.rows() * shape.value_size == 0) {
        return {[](const Addresses& /*at*/, Queue& /*queue*/) {}};
    }
    return with_float_type(shape.queries.type, [&]<typename T>() { return attend_in<T>(shape, device, pages); });
}

}  // namespace sardonyx::cuda
