#pragma once

#include "kernels/cuda/attention/key_parts.cuh"
#include "kernels/cuda/attention/tile_mask.cuh"
#include "kernels/cuda/attention/tile_products.cuh"
#include "kernels/cuda/attention/token_tile.cuh"

// Flash attention. A block takes a tile of rows through the keys in their reach, with scores and sums in registers. The
// values of a tile arrive while its keys are multiplied, and the next keys while the values are.

namespace sardonyx::cuda {

/// The blocks are numbered as [shared head, tile of rows, part of the keys, slice of the values].
struct FlashPlan {
    AttentionProblem problem;
    Divisor row_tiles;
    Divisor value_slices;
    KeyParts parts;
    bool leaves_parts;  ///< For `MergeOfParts`, in place of the output.
    std::array<Transfer, 3> transfers{};
};

template <typename Tiling>
class FlashBlock {
    using Products = TileProducts<Tiling>;
    using Sums = typename Tiling::Sums;
    static constexpr int kSize = Tiling::kSize;
    static constexpr int kKeys = Tiling::kKeys;
    static constexpr int kRows = Tiling::kRows;
    static constexpr int kWarpRows = Tiling::kWarpRows;
    static constexpr int kKeyWarps = Tiling::kKeyWarps;
    static constexpr bool kTakesSlices = kSize == kLargestTileSize<typename Tiling::T>;

    struct Memory {
        TokenTile<Tiling, kRows> queries;
        TokenTile<Tiling, kKeys> keys;
        TokenTile<Tiling, kKeys> values;
        RowKeys rows[kRows];
    };

public:
    /// At the end, the same memory holds a `PartialRow` for each row of each warp.
    static constexpr size_t kSharedBytes =
        greatest(sizeof(Memory), sizeof(float) * Tiling::kWarps * kWarpRows * (kSize + PartialRow::kTail));

    SARDONYX_DEVICE FlashBlock(const FlashPlan& plan, const Addresses& at, std::uint32_t index)
        : plan_(plan),
          first_column_(kTakesSlices ? int64_t{plan.value_slices.take_coordinate(index)} * kSize : 0),
          part_(plan.parts.count.take_coordinate(index)),
          // The longest causal rows start first.
          first_row_((plan.row_tiles.value() - 1 - plan.row_tiles.take_coordinate(index)) * kRows),
          row_count_(static_cast<int>(least(kRows, shape().rows() - first_row_))),
          head_(plan.problem, at, index),
          reach_(head_.reach(first_row_, first_row_ + row_count_ - 1)),
          queries_(head_.first_row(shape().queries)),
          keys_(head_.first_token(shape().keys)),
          values_(head_.first_token(shape().values) + first_column_),
          // Through a shuffle, which tells the compiler that all lanes have the same.
          warp_(shuffle(static_cast<int>(threadIdx.x / kWarpSize), 0)) {}

    SARDONYX_DEVICE void run() const {
        Sums sums;
        OnlineSoftmax<Tiling> softmax;
        // The parts take turns, so that they are even whatever the length turns out to be.
        // No tile straddles two pages.
        static_assert(kPageTokens % kKeys == 0);
        const int begin = head_.is_paged() ? reach_.begin & -kKeys : reach_.begin;
        if (const int first_key = begin + static_cast<int>(part_) * kKeys; first_key < reach_.end) {
            add_tiles(first_key, static_cast<int>(plan_.parts.count.value()) * kKeys, sums, softmax);
            barrier();
        }
#pragma unroll
        for (int row = 0; row < Sums::kRows; ++row) {
            const PartialRow partial = partial_row(warp_ * kWarpRows + 8 * row + lane_index() / 4);
            Products::store_sums(sums, row, partial.sums);
            if (const RowWeight weight = softmax.weight_of(row); lane_index() % 4 == 0) {
                partial.weight() = weight;
            }
        }
        barrier();
        constexpr int kThreadsPerRow = Tiling::kThreads / kRows;
        if (const auto row = static_cast<int>(threadIdx.x / kThreadsPerRow); row < row_count_) {
            finish_row(row, static_cast<int>(threadIdx.x % kThreadsPerRow), kThreadsPerRow);
        }
    }

private:
    static SARDONYX_DEVICE Memory& memory() { return *dynamic_shared<Memory>(); }

    static SARDONYX_DEVICE PartialRow partial_row(int index) {
        return {dynamic_shared<float>() + index * (kSize + PartialRow::kTail), kSize};
    }

    static SARDONYX_DEVICE int width_from(int64_t column, int64_t size) {
        return static_cast<int>(least(kSize, size - column));
    }

    static SARDONYX_DEVICE auto evenly_spaced(int64_t start, int64_t stride, int first_key) {
        return [=](int key, int further) { return start + (first_key + key) * stride + further * stride; };
    }

    [[nodiscard]] SARDONYX_DEVICE const AttentionShape& shape() const { return plan_.problem.shape; }

    [[nodiscard]] SARDONYX_DEVICE TokenSource source(attention_input::Index input, const HeadStrides& operand) const {
        return {head_.addresses().inputs[input], operand.type, plan_.transfers[input]};
    }

    [[nodiscard]] SARDONYX_DEVICE TokenSource source(attention_input::Index input, const HeadStrides& operand,
                                                     int key) const {
        return {head_.tokens_with(input, key), operand.type, plan_.transfers[input]};
    }

    /// With the queries, if those are not there yet.
    SARDONYX_DEVICE void fetch_keys(int first_key, int64_t column, bool with_queries) const {
        const int width = width_from(column, shape().key_size);
        if (with_queries) {
            memory().queries.fetch(
                source(attention_input::kQueries, shape().queries), row_count_, width, [&](int row, int further) {
                    return queries_ + column + head_.from_first_row(shape().queries, first_row_ + row + further);
                });
        }
        memory().keys.fetch(source(attention_input::kKeys, shape().keys, first_key), count_from(first_key), width,
                            evenly_spaced(keys_ + column, shape().keys.row, head_.slot_of(first_key)));
        commit_copies();
    }

    SARDONYX_DEVICE void fetch_values(int first_key) const {
        memory().values.fetch(source(attention_input::kValues, shape().values, first_key), count_from(first_key),
                              value_width(), evenly_spaced(values_, shape().values.row, head_.slot_of(first_key)));
        commit_copies();
    }

    template <int kPending = 0>
    SARDONYX_DEVICE void await_keys() const {
        wait_for_copies<kPending>();
        memory().keys.complete(source(attention_input::kKeys, shape().keys));
        barrier();
    }

    SARDONYX_DEVICE void await_values() const {
        wait_for_copies();
        memory().values.complete(source(attention_input::kValues, shape().values));
        barrier();
    }

    [[nodiscard]] SARDONYX_DEVICE int value_width() const { return width_from(first_column_, shape().value_size); }

    [[nodiscard]] SARDONYX_DEVICE int count_from(int key) const { return reach_.end - key; }

    SARDONYX_DEVICE void add_tiles(int first_key, int step, Sums& sums, OnlineSoftmax<Tiling>& softmax) const {
        fetch_keys(first_key, 0, true);
        if (const auto row = static_cast<int>(threadIdx.x); row < kRows) {
            memory().rows[row] = head_.keys_of(first_row_ + least(row, row_count_ - 1));
        }
        const int own_row = warp_ / kKeyWarps * kWarpRows;
        const int own_key = warp_ % kKeyWarps * Tiling::kWarpKeys;
        const int last_row = least(own_row + kWarpRows, row_count_) - 1;
        const KeySpan own_reach =
            own_row < row_count_ ? head_.reach(first_row_ + own_row, first_row_ + last_row) : KeySpan();
        const bool has_slices = kTakesSlices && shape().key_size > kSize;
        barrier();

        TileMask<Tiling> mask(head_, memory().rows + own_row);
        for (int key = first_key; key < reach_.end; key += step) {
            // This barrier also frees the place of the values. The first ones need not wait for it.
            if (key != first_key) {
                await_keys();
            }
            fetch_values(key);
            const bool has_work = key + own_key < own_reach.end && key + own_key + Tiling::kWarpKeys > own_reach.begin;
            mask.move_to(key + own_key);
            if (key == first_key) {
                await_keys<1>();
            }

            typename Tiling::Scores scores;
            for (int64_t column = 0;; column += kSize) {
                if (has_work) {
                    Products::add_scores(scores, memory().queries.token(own_row), memory().keys.token(own_key),
                                         width_from(column, shape().key_size));
                }
                if (!has_slices || column + kSize >= shape().key_size) {
                    break;
                }
                barrier();
                fetch_keys(key, column + kSize, true);
                await_keys();
            }

            await_values();
            if (key + step < reach_.end) {
                fetch_keys(key + step, 0, has_slices);
            }
            if (has_work) {
                const float scale = mask.apply(scores);
                softmax.weigh(scores, scale, sums);
                Products::add_values(sums, scores, memory().values.token(own_key), value_width());
            }
        }
    }

    /// Merges what the warps have for a row, in every `threads`-th run.
    SARDONYX_DEVICE void finish_row(int row, int rank, int threads) const {
        RowWeight weight{-kInfinity, 0};
        float factors[kKeyWarps];
#pragma unroll
        for (int share = 0; share < kKeyWarps; ++share) {
            weight.reference = std::fmax(weight.reference, partial_row(share * kRows + row).weight().reference);
        }
#pragma unroll
        for (int share = 0; share < kKeyWarps; ++share) {
            const RowWeight own = partial_row(share * kRows + row).weight();
            factors[share] = kKeyWarps == 1 ? 1 : relative_weight(own.reference, weight.reference);
            weight.total += own.total * factors[share];
        }

        const auto write_to = [&](const auto& destination) {
#pragma unroll 1
            for (int column = rank * kResultLanes; column < value_width(); column += threads * kResultLanes) {
                float sums[kResultLanes] = {};
#pragma unroll
                for (int share = 0; share < kKeyWarps; ++share) {
                    partial_row(share * kRows + row).add_to(sums, column, factors[share]);
                }
                destination.store(first_column_ + column, sums);
            }
        };
        if (!plan_.leaves_parts) {
            write_to(RowResult<typename Tiling::T>(head_, first_row_ + row, weight));
            return;
        }
        const PartialRow part =
            plan_.parts.of(head_.addresses(), head_.index() * shape().rows() + first_row_ + row, part_);
        write_to(part);
        if (rank == 0 && first_column_ == 0) {
            part.weight() = weight;
        }
    }

    // In the order in which they take their coordinates off the index of the block.
    const FlashPlan& plan_;
    int64_t first_column_;
    std::uint32_t part_;
    std::uint32_t first_row_;
    int row_count_;
    SharedHead head_;
    KeySpan reach_;
    int64_t queries_;
    int64_t keys_;
    int64_t values_;
    int warp_;
};

template <typename Tiling>
struct FlashAttention {
    static constexpr int kThreads = Tiling::kThreads;
    static constexpr int kResidentBlocks = Tiling::kSize * Tiling::kBands * sizeof(typename Tiling::T) > 128 ? 2 : 3;
    static_assert(FlashBlock<Tiling>::kSharedBytes <= kMaxSharedBytes);

    FlashPlan plan;

    SARDONYX_DEVICE void operator()(const Addresses& at) const { FlashBlock<Tiling>(plan, at, blockIdx.x).run(); }
};

}  // namespace sardonyx::cuda
