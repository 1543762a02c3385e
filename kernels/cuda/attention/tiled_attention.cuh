#pragma once

#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/attention/tile_product.cuh"
#include "kernels/cuda/device/team.cuh"

namespace sardonyx::cuda {

/// How a team's shared memory is divided.
struct AttentionTiles {
    static constexpr int kKeys = 64;

    /// So many threads share the softmax of a row, each with statistics of its own.
    static constexpr int kThreadsPerRow = 4;

    struct Area {
        int byte_offset;
        int stride;
    };

    int rows;  ///< Of one task.

    // The sizes of a head, rounded up to whole units.
    int key_width;
    int value_width;

    // In the type of the data.
    Area queries;
    Area keys_or_values;
    Area weights;  ///< For float32 it is `logits`.

    // In float32. The last three are [rows, kThreadsPerRow].
    Area logits;
    Area sums;
    Area step_maxima;
    Area maxima;
    Area totals;
};

/// Flash attention: a team takes a tile of rows through the keys in their reach, a tile at a time, and rescales its
/// sums whenever a row's largest logit grows. No score leaves shared memory.
template <ElementType kType>
class TiledAttention {
public:
    int64_t tasks;
    TeamShape team;
    AttentionShape shape;
    AttentionTiles tiles;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t rest = task;
        const int64_t first_row = take_coordinate(rest, (shape.rows() + tiles.rows - 1) / tiles.rows) * tiles.rows;
        const SharedHead head(shape, at, rest);
        const auto rows = static_cast<int>(least(tiles.rows, shape.rows() - first_row));
        const Place place{head, first_row, rows, threads.shared(), threads.rank(), threads.size()};
        const Tile queries = place.tile(tiles.queries);
        const Tile others = place.tile(tiles.keys_or_values);

        start(place);
        load(place, queries, tiles.rows, tiles.key_width, rows,
             [&](int row, int column) { return head.query(first_row + row, column); });
        const KeyRange reach = head.reach(first_row, first_row + rows - 1);
        for (int64_t first_key = reach.begin; first_key < reach.end; first_key += kKeys) {
            const auto keys = static_cast<int>(least(kKeys, reach.end - first_key));
            load(place, others, kKeys, tiles.key_width, keys,
                 [&](int key, int column) { return head.key(first_key + key, column); });
            threads.synchronize();
            multiply_tiles<kType, TileForm::kTimesTransposed>(
                {queries, others, place.tile(tiles.logits), tiles.rows, kKeys, tiles.key_width}, threads);
            threads.synchronize();
            load(place, others, kKeys, tiles.value_width, keys,
                 [&](int key, int column) { return head.value(first_key + key, column); });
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
    static constexpr int kThreadsPerRow = AttentionTiles::kThreadsPerRow;

    /// One thread in one task.
    struct Place {
        const SharedHead& head;
        int64_t first_row;
        int rows;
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

    /// Calls `visitor(row, thread)` for this thread's places in the rows, which are the same in every phase.
    template <typename Visitor>
    SARDONYX_DEVICE void visit_row_threads(const Place& place, const Visitor& visitor) const {
        for (int index = place.rank; index < tiles.rows * kThreadsPerRow; index += place.team_size) {
            visitor(index / kThreadsPerRow, index % kThreadsPerRow);
        }
    }

    SARDONYX_DEVICE void start(const Place& place) const {
        visit_row_threads(place, [&](int row, int thread) {
            place.row(tiles.maxima, row)[thread] = -kInfinity;
            place.row(tiles.totals, row)[thread] = 0;
            for (int column = thread; column < tiles.value_width; column += kThreadsPerRow) {
                place.row(tiles.sums, row)[column] = 0;
            }
        });
    }

    /// Fills the first `count` rows of a tile with `quad_at(row, column)`, and the rest with zeros.
    template <typename QuadAt>
    SARDONYX_DEVICE void load(const Place& place, const Tile& tile, int height, int width, int count,
                              const QuadAt& quad_at) const {
        const int quads = width / kQuadLanes;
        for (int index = place.rank; index < height * quads; index += place.team_size) {
            const int row = index / quads;
            const int column = index % quads * kQuadLanes;
            store_aligned_quad(kType, tile.data, row * tile.stride + column,
                               row < count ? quad_at(row, column) : splat(0));
        }
    }

    SARDONYX_DEVICE void mask_logits(const Place& place, int64_t first_key) const {
        visit_row_threads(place, [&](int row, int thread) {
            float* const logits = place.row(tiles.logits, row);
            const SharedHead::Row query = row < place.rows ? place.head.row(place.first_row + row) : SharedHead::Row{};
            float largest = -kInfinity;
            for (int key = thread; key < kKeys; key += kThreadsPerRow) {
                const int64_t token = first_key + key;
                logits[key] =
                    place.head.is_hidden(query, token) ? -kInfinity : place.head.logit(query, token, logits[key]);
                largest = std::fmax(largest, logits[key]);
            }
            place.row(tiles.step_maxima, row)[thread] = largest;
        });
    }

    /// Turns the logits into weights, and brings the earlier sums to the same scale.
    SARDONYX_DEVICE void weigh(const Place& place) const {
        visit_row_threads(place, [&](int row, int thread) {
            float& largest = place.row(tiles.maxima, row)[thread];
            float next = largest;
            for (int other = 0; other < kThreadsPerRow; ++other) {
                next = std::fmax(next, place.row(tiles.step_maxima, row)[other]);
            }
            const float shift = shift_for(next);
            const float correction = std::exp(largest - shift);
            largest = next;

            const Tile weights = place.tile(tiles.weights);
            float total = place.row(tiles.totals, row)[thread] * correction;
            for (int key = thread; key < kKeys; key += kThreadsPerRow) {
                const float weight = std::exp(place.row(tiles.logits, row)[key] - shift);
                store_float(kType, weights.data, row * weights.stride + key, weight);
                total += weight;
            }
            place.row(tiles.totals, row)[thread] = total;
            for (int column = thread; column < tiles.value_width; column += kThreadsPerRow) {
                place.row(tiles.sums, row)[column] *= correction;
            }
        });
    }

    /// A weight of zero does not keep a hidden value that is not finite out of a product of tiles.
    [[nodiscard]] SARDONYX_DEVICE Quad sums_of_visible_values(const SharedHead& head, int64_t index, int column,
                                                              float shift) const {
        const SharedHead::Row row = head.row(index);
        Quad sums = splat(0);
        for (int64_t token = row.seen.reach.begin; token < row.seen.reach.end; ++token) {
            if (!head.is_hidden(row, token)) {
                const float weight = std::exp(head.logit(row, token, head.product(index, token)) - shift);
                const Quad values = head.value(token, column);
                sums = each_lane([&](int lane) { return sums[lane] + weight * values[lane]; });
            }
        }
        return sums;
    }

    SARDONYX_DEVICE void finish(const Place& place) const {
        static_assert(kThreadsPerRow == kQuadLanes);
        const int quads = tiles.value_width / kQuadLanes;
        for (int index = place.rank; index < place.rows * quads; index += place.team_size) {
            const int row = index / quads;
            const int column = index % quads * kQuadLanes;
            const float total = sum_of(load_aligned_quad(ElementType::kFloat32, place.row(tiles.totals, row), 0));
            const float shift = shift_for(place.row(tiles.maxima, row)[0]);
            Quad sums = load_aligned_quad(ElementType::kFloat32, place.row(tiles.sums, row), column);
            if (shape.parameters.hides() && total > 0 && std::isnan(sum_of(sums))) {
                sums = sums_of_visible_values(place.head, place.first_row + row, column, shift);
            }
            place.head.store(place.first_row + row, column, sums, total, shift);
        }
    }
};

}  // namespace sardonyx::cuda
