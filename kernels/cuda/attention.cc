#include "kernels/cuda/attention.h"

#include <utility>

#include "core/checked_arithmetic.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tiled_attention.h"

namespace sardonyx::cuda {
namespace {

/// Up to so many queries, tiles would be mostly padding.
constexpr int64_t kMaxDecodeQueries = 4;

constexpr int64_t kMaxTiledHeadSize = 512;
constexpr int kMaxTileRows = 64;
constexpr int kTileTeamSize = 256;
constexpr int64_t kDecodeTeamsPerMultiprocessor = 16;

AttentionHeads heads_of(const cpu::AttentionShape& shape) {
    const size_t row_axis = shape.output.rank() - 2;
    const int64_t queries = shape.output.shape[row_axis];
    const int64_t keys = shape.values.shape[shape.values.rank() - 2];
    const int64_t key_size = shape.queries.shape.back();
    const int64_t value_size = shape.output.shape.back();

    std::array<Geometry, AttentionHeads::kOperandCount> stacks;
    std::array<AttentionHeads::Strides, AttentionHeads::kOperandCount> strides{};
    const auto describe = [&](AttentionHeads::Operand operand, const Geometry& tensor, const Shape& matrix) {
        Shape whole = shape.output.shape.slice(0, row_axis);
        whole.append(matrix);
        const Geometry broadcast = tensor.broadcast_to(whole);
        stacks[operand] = broadcast.axes(0, row_axis);
        strides[operand] = {broadcast.strides[row_axis], broadcast.strides.back()};
    };
    describe(AttentionHeads::kQueries, shape.queries, {queries, key_size});
    describe(AttentionHeads::kKeys, shape.keys, {key_size, keys});
    describe(AttentionHeads::kValues, shape.values, {keys, value_size});
    describe(AttentionHeads::kMask, shape.mask.value_or(Geometry()), {queries, keys});
    describe(AttentionHeads::kOutput, shape.output, {queries, value_size});
    std::swap(strides[AttentionHeads::kKeys].row, strides[AttentionHeads::kKeys].column);
    return {shape.output.type,  queries,      keys,   key_size, value_size, shape.scale, shape.zero_nan,
            shape.skips_hidden, Walk(stacks), strides};
}

struct Tiling {
    AttentionTiles tiles;
    size_t shared_bytes = 0;
};

Tiling divide_shared_memory(const AttentionHeads& shape, int rows) {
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
    tiles.queries = tile(rows, tiles.key_width, shape.type);
    tiles.keys_or_values = tile(AttentionTiles::kKeys, std::max(tiles.key_width, tiles.value_width), shape.type);
    tiles.logits = tile(rows, AttentionTiles::kKeys, ElementType::kFloat32);
    tiles.weights = shape.type == ElementType::kFloat32 ? tiles.logits : tile(rows, AttentionTiles::kKeys, shape.type);
    tiles.sums = tile(rows, tiles.value_width, ElementType::kFloat32);
    for (AttentionTiles::Area* statistic : {&tiles.step_maxima, &tiles.maxima, &tiles.totals}) {
        *statistic = area(rows, AttentionTiles::kStrands, sizeof(float));
    }
    return tiling;
}

int64_t tile_count(const AttentionHeads& shape, int rows) {
    return shape.heads.piece_count() * ceil_divide(shape.queries, rows);
}

/// The tallest tiles that fit in shared memory and leave no multiprocessor idle.
std::optional<Tiling> choose_tiling(const AttentionHeads& shape, const DeviceTraits& device) {
    if (shape.queries <= kMaxDecodeQueries || greatest(shape.key_size, shape.value_size) > kMaxTiledHeadSize) {
        return std::nullopt;
    }
    for (int rows = kMaxTileRows; rows >= kTileUnit; rows /= 2) {
        const Tiling tiling = divide_shared_memory(shape, rows);
        const bool is_busy = tile_count(shape, rows) >= device.multiprocessors && shape.queries > rows / 2;
        if (tiling.shared_bytes <= device.shared_memory_limit && (is_busy || rows == kTileUnit)) {
            return tiling;
        }
    }
    return std::nullopt;
}

template <ElementType kType>
Job attend_in_tiles(const AttentionHeads& shape, const Tiling& tiling) {
    return job_of(TiledAttention<kType>{
        tile_count(shape, tiling.tiles.rows), {kTileTeamSize, tiling.shared_bytes}, shape, tiling.tiles});
}

Job attend_in_parts(const AttentionHeads& shape, const DeviceTraits& device) {
    constexpr int kStep = PartialAttention::kKeysPerStep;
    const int64_t rows = shape.heads.piece_count() * shape.queries;
    const int64_t parts = clamped(ceil_divide(shape.keys, kStep), 1,
                                  ceil_divide(device.multiprocessors * kDecodeTeamsPerMultiprocessor, rows));
    const PartialAttention partial{rows * parts, {kStep, kStep * sizeof(float)}, shape, parts};
    const AttentionMerge merge{rows * shape.value_size, shape, parts};
    const auto run = [partial, merge](const Addresses& at, const Queue& queue) {
        launch(partial, at.with(at.inputs, at.scratch), queue);
        launch(merge, at.with({at.scratch}, at.output), queue);
    };
    const int64_t floats = checked_multiply(partial.tasks, shape.value_size + PartialAttention::kStatistics);
    return {run, storage_size(ElementType::kFloat32, floats)};
}

}  // namespace

Job attend(const cpu::AttentionShape& shape, const DeviceTraits& device) {
    const AttentionHeads heads = heads_of(shape);
    const std::optional<Tiling> tiling = choose_tiling(heads, device);
    if (!tiling) {
        return attend_in_parts(heads, device);
    }
    switch (heads.type) {
        case ElementType::kFloat16:
            return attend_in_tiles<ElementType::kFloat16>(heads, *tiling);
        case ElementType::kBFloat16:
            return attend_in_tiles<ElementType::kBFloat16>(heads, *tiling);
        default:
            return attend_in_tiles<ElementType::kFloat32>(heads, *tiling);
    }
}

Job skip_hidden_values(std::span<const Geometry> inputs, const Geometry& output) {
    std::array<Geometry, HiddenValueSkip::kOperandCount> first_keys{output};
    std::array<int64_t, HiddenValueSkip::kOperandCount> key_steps{};
    const int64_t keys = inputs[HiddenValueSkip::kWeights].shape.back();
    const auto describe = [&](HiddenValueSkip::Operand operand, size_t key_axis) {
        Shape whole = output.shape;
        whole[key_axis] = keys;
        Geometry& first = first_keys[operand] = inputs[operand].broadcast_to(whole);
        key_steps[operand] = std::exchange(first.strides[key_axis], 0);
        first.shape = output.shape;
    };
    describe(HiddenValueSkip::kWeights, output.rank() - 1);
    describe(HiddenValueSkip::kValues, output.rank() - 2);
    describe(HiddenValueSkip::kHidden, output.rank() - 1);
    return job_of(HiddenValueSkip{output.element_count(), keys, Walk(first_keys), key_steps});
}

}  // namespace sardonyx::cuda
