#include "kernels/cuda/attention/attention.h"

#include <algorithm>
#include <optional>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/attention/decoding.cuh"
#include "kernels/cuda/attention/tiled_attention.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// Up to so many queries, tiles would be mostly padding.
constexpr int64_t kMaxDecodeQueries = 4;

constexpr int64_t kMaxTiledHeadSize = 512;
constexpr int kMaxTileRows = 64;
constexpr int kTileTeamSize = 256;
constexpr int64_t kDecodeTeamsPerMultiprocessor = 16;

struct Tiling {
    AttentionTiles tiles;
    size_t shared_bytes = 0;
};

Tiling divide_shared_memory(const AttentionShape& shape, int rows) {
    Tiling tiling{{.rows = rows,
                   .key_width = static_cast<int>(round_up(shape.key_size, kTileUnit)),
                   .value_width = static_cast<int>(round_up(shape.value_size, kTileUnit))}};
    const auto area = [&](int height, int stride, int element_size) {
        const auto offset = static_cast<int>(tiling.shared_bytes);
        tiling.shared_bytes += static_cast<size_t>(height * stride * element_size);
        return AttentionTiles::Area{offset, stride};
    };
    // Sixteen bytes behind each row put neighbouring rows in different banks.
    const auto tile = [&](int height, int width, ElementType type) {
        return area(height, width + 16 / float_size(type), float_size(type));
    };
    AttentionTiles& tiles = tiling.tiles;
    tiles.queries = tile(rows, tiles.key_width, shape.queries.type);
    tiles.keys_or_values =
        tile(AttentionTiles::kKeys, std::max(tiles.key_width, tiles.value_width), shape.queries.type);
    tiles.logits = tile(rows, AttentionTiles::kKeys, ElementType::kFloat32);
    tiles.weights = shape.queries.type == ElementType::kFloat32 ? tiles.logits
                                                                : tile(rows, AttentionTiles::kKeys, shape.queries.type);
    tiles.sums = tile(rows, tiles.value_width, ElementType::kFloat32);
    for (AttentionTiles::Area* statistic : {&tiles.step_maxima, &tiles.maxima, &tiles.totals}) {
        *statistic = area(rows, AttentionTiles::kThreadsPerRow, sizeof(float));
    }
    return tiling;
}

int64_t tile_count(const AttentionShape& shape, int rows) {
    return shape.entries * shape.shared_heads * ceil_divide(shape.rows(), rows);
}

/// The tallest tiles that fit in shared memory and leave no multiprocessor idle.
std::optional<Tiling> choose_tiling(const AttentionShape& shape, const DeviceTraits& device) {
    if (shape.query_count <= kMaxDecodeQueries || greatest(shape.key_size, shape.value_size) > kMaxTiledHeadSize) {
        return std::nullopt;
    }
    for (int rows = kMaxTileRows; rows >= kTileUnit; rows /= 2) {
        const Tiling tiling = divide_shared_memory(shape, rows);
        const bool is_busy = tile_count(shape, rows) >= device.multiprocessors && shape.rows() > rows / 2;
        if (tiling.shared_bytes <= kMaxSharedBytes - 1024 && (is_busy || rows == kTileUnit)) {
            return tiling;
        }
    }
    return std::nullopt;
}

template <ElementType kType>
Job attend_in_tiles(const AttentionShape& shape, const Tiling& tiling) {
    return job_of(TiledAttention<kType>{
        tile_count(shape, tiling.tiles.rows), {kTileTeamSize, tiling.shared_bytes}, shape, tiling.tiles});
}

Job attend_in_parts(const AttentionShape& shape, const DeviceTraits& device) {
    constexpr int kStep = PartialAttention::kKeysPerStep;
    const int64_t rows = shape.entries * shape.shared_heads * shape.rows();
    const int64_t parts = clamped(ceil_divide(shape.key_count, kStep), 1,
                                  ceil_divide(device.multiprocessors * kDecodeTeamsPerMultiprocessor, rows));
    const int64_t quads = ceil_divide(shape.value_size, kQuadLanes);
    const PartialAttention partial{rows * parts, {kStep, kStep * sizeof(float)}, shape, parts};
    const AttentionMerge merge{rows * quads, shape, parts, quads};
    const auto run = [partial, merge](const Addresses& at, Queue& queue) {
        launch(partial, at, queue);
        launch(merge, at, queue);
    };
    const int64_t floats = checked_multiply(partial.tasks, shape.value_size + PartialAttention::kStatistics);
    return {run, storage_size(ElementType::kFloat32, floats)};
}

}  // namespace

Job attend(const AttentionShape& shape, const DeviceTraits& device) {
    const std::optional<Tiling> tiling = choose_tiling(shape, device);
    if (!tiling) {
        return attend_in_parts(shape, device);
    }
    switch (shape.queries.type) {
        case ElementType::kFloat16:
            return attend_in_tiles<ElementType::kFloat16>(shape, *tiling);
        case ElementType::kBFloat16:
            return attend_in_tiles<ElementType::kBFloat16>(shape, *tiling);
        default:
            return attend_in_tiles<ElementType::kFloat32>(shape, *tiling);
    }
}

}  // namespace sardonyx::cuda
