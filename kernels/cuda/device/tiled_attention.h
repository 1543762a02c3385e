#pragma once

#include "kernels/cuda/device/attention.h"
#include "kernels/cuda/device/tile_product.h"

namespace sardonyx::cuda {

/// How a team's shared memory is divided.
struct AttentionTiles {
    static constexpr int kKeys = 64;

    /// So many threads share the softmax of a row, each with statistics of its own.
    static constexpr int kStrands = 4;

    struct Area {
        int byte_offset;
        int stride;
    };

    int rows;  ///< The queries of one task.

    // The sizes of a head, rounded up to whole units.
    int key_width;
    int value_width;

    // In the type of the data.
    Area queries;
    Area keys_or_values;
    Area weights;  ///< For float32 it is `logits`.

    // In float32. The last three are [rows, kStrands].
    Area logits;
    Area sums;
    Area step_maxima;
    Area maxima;
    Area totals;
};

/// Attention with an online softmax: a team takes a tile of queries through the keys, a tile at a time, and rescales
/// its sums whenever a row's largest logit grows. No score leaves shared memory.
template <ElementType kType>
class TiledAttention {
public:
    int64_t tasks;
    TeamShape team;
    AttentionHeads shape;
    AttentionTiles tiles;

    template <typename Team>
    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t head = task;
        const int64_t first_query = take_coordinate(head, (shape.queries + tiles.rows - 1) / tiles.rows) * tiles.rows;
        const Place place{at, shape.heads.offsets(head), first_query, threads.shared(), threads.rank(), threads.size()};
        const Tile queries = place.tile(tiles.queries);
        const Tile others = place.tile(tiles.keys_or_values);

        start(place);
        load(place, AttentionHeads::kQueries, first_query, queries);
        for (int64_t first_key = 0; first_key < shape.keys; first_key += kKeys) {
            load(place, AttentionHeads::kKeys, first_key, others);
            threads.synchronize();
            multiply_tiles<kType, TileForm::kTimesTransposed>(
                {queries, others, place.tile(tiles.logits), tiles.rows, kKeys, tiles.key_width}, threads);
            threads.synchronize();
            load(place, AttentionHeads::kValues, first_key, others);
            mask_logits(place, first_key);
            threads.synchronize();
            weigh(place);
            threads.synchronize();
            multiply_tiles<kType, TileForm::kAccumulate>(
                {place.tile(tiles.weights), others, place.tile(tiles.sums), tiles.rows, tiles.value_width, kKeys},
                threads);
            threads.synchronize();
        }
        threads.synchronize();
        finish(place);
    }

private:
    static constexpr int kKeys = AttentionTiles::kKeys;
    static constexpr int kStrands = AttentionTiles::kStrands;

    /// One thread in one task.
    struct Place {
        const Addresses& at;
        AttentionHeads::Starts starts;
        int64_t first_query;
        std::byte* shared;
        int rank;
        int team_size;

        [[nodiscard]] SARDONYX_DEVICE Tile tile(const AttentionTiles::Area& area) const {
            return {shared + area.byte_offset, area.stride};
        }

        [[nodiscard]] SARDONYX_DEVICE float* row(const AttentionTiles::Area& area, int index) const {
            return reinterpret_cast<float*>(shared + area.byte_offset) + index * area.stride;
        }
    };

    /// Calls `visitor(row, strand)` for this thread's strands, which are the same in every phase.
    template <typename Visitor>
    SARDONYX_DEVICE void visit_strands(const Place& place, const Visitor& visitor) const {
        for (int index = place.rank; index < tiles.rows * kStrands; index += place.team_size) {
            visitor(index / kStrands, index % kStrands);
        }
    }

    SARDONYX_DEVICE void start(const Place& place) const {
        visit_strands(place, [&](int row, int strand) {
            place.row(tiles.maxima, row)[strand] = -kInfinity;
            place.row(tiles.totals, row)[strand] = 0;
            for (int column = strand; column < tiles.value_width; column += kStrands) {
                place.row(tiles.sums, row)[column] = 0;
            }
        });
    }

    /// What lies beyond the operand becomes zeros.
    SARDONYX_DEVICE void load(const Place& place, AttentionHeads::Operand operand, int64_t first,
                              const Tile& tile) const {
        const bool are_queries = operand == AttentionHeads::kQueries;
        const bool are_values = operand == AttentionHeads::kValues;
        const int64_t end = are_queries ? shape.queries : shape.keys;
        const int64_t size = are_values ? shape.value_size : shape.key_size;
        const int quads = (are_values ? tiles.value_width : tiles.key_width) / kQuadLanes;
        for (int index = place.rank; index < (are_queries ? tiles.rows : kKeys) * quads; index += place.team_size) {
            const int row = index / quads;
            const int column = index % quads * kQuadLanes;
            const int lanes = first + row < end ? lanes_within(column, size) : 0;
            store_aligned_quad(
                kType, tile.data, row * tile.stride + column,
                load_quad(kType, place.at.inputs[operand], shape.offset(place.starts, operand, first + row, column),
                          shape.strides[operand].column, lanes));
        }
    }

    SARDONYX_DEVICE void mask_logits(const Place& place, int64_t first_key) const {
        visit_strands(place, [&](int row, int strand) {
            float* const logits = place.row(tiles.logits, row);
            const int64_t query = place.first_query + row;
            float largest = -kInfinity;
            for (int key = strand; key < kKeys; key += kStrands) {
                const bool exists = query < shape.queries && first_key + key < shape.keys;
                logits[key] =
                    exists ? shape.logit(place.at, place.starts, query, first_key + key, logits[key]) : -kInfinity;
                largest = std::fmax(largest, logits[key]);
            }
            place.row(tiles.step_maxima, row)[strand] = largest;
        });
    }

    /// Turns the logits into weights, and brings the earlier sums to the same scale.
    SARDONYX_DEVICE void weigh(const Place& place) const {
        visit_strands(place, [&](int row, int strand) {
            float& largest = place.row(tiles.maxima, row)[strand];
            float next = largest;
            for (int other = 0; other < kStrands; ++other) {
                next = std::fmax(next, place.row(tiles.step_maxima, row)[other]);
            }
            const float shift = shift_for(next);
            const float correction = std::exp(largest - shift);
            largest = next;

            const Tile weights = place.tile(tiles.weights);
            float total = place.row(tiles.totals, row)[strand] * correction;
            for (int key = strand; key < kKeys; key += kStrands) {
                const float weight = std::exp(place.row(tiles.logits, row)[key] - shift);
                store_float(kType, weights.data, row * weights.stride + key, weight);
                total += weight;
            }
            place.row(tiles.totals, row)[strand] = total;
            for (int column = strand; column < tiles.value_width; column += kStrands) {
                place.row(tiles.sums, row)[column] *= correction;
            }
        });
    }

    /// A weight of zero does not keep a hidden value that is not finite out of a product of tiles.
    [[nodiscard]] SARDONYX_DEVICE Quad sums_of_visible_values(const Place& place, int row, int column) const {
        const int64_t query = place.first_query + row;
        const float shift = shift_for(place.row(tiles.maxima, row)[0]);
        Quad sums = splat(0);
        for (int64_t key = 0; key < shape.keys; ++key) {
            if (!shape.hides(shape.bias(place.at, place.starts, query, key))) {
                const float product = shape.product(place.at, place.starts, query, key);
                const float weight = std::exp(shape.logit(place.at, place.starts, query, key, product) - shift);
                const Quad values = shape.quad(place.at, place.starts, AttentionHeads::kValues, key, column,
                                               lanes_within(column, shape.value_size));
                sums = each_lane([&](int lane) { return sums[lane] + weight * values[lane]; });
            }
        }
        return sums;
    }

    SARDONYX_DEVICE void finish(const Place& place) const {
        static_assert(kStrands == kQuadLanes);
        const auto rows = static_cast<int>(least(tiles.rows, shape.queries - place.first_query));
        const int quads = tiles.value_width / kQuadLanes;
        for (int index = place.rank; index < rows * quads; index += place.team_size) {
            const int row = index / quads;
            const int column = index % quads * kQuadLanes;
            const float total = sum_of(load_aligned_quad(ElementType::kFloat32, place.row(tiles.totals, row), 0));
            Quad sums = load_aligned_quad(ElementType::kFloat32, place.row(tiles.sums, row), column);
            if (shape.skips_hidden && total > 0 && std::isnan(sum_of(sums))) {
                sums = sums_of_visible_values(place, row, column);
            }
            store_quad(kType, place.at.output,
                       shape.offset(place.starts, AttentionHeads::kOutput, place.first_query + row, column),
                       shape.strides[AttentionHeads::kOutput].column, lanes_within(column, shape.value_size),
                       each_lane([&](int lane) { return shape.result(sums[lane], total); }));
        }
    }
};

}  // namespace sardonyx::cuda
