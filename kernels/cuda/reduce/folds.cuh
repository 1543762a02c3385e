#pragma once

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/team.cuh"

// Kernels that combine the terms of each output, as one of `combinations.cuh` says. Pieces run along whichever axis is
// innermost in memory. Where there are few outputs, their terms are cut into parts, whose totals another launch merges.

namespace sardonyx::cuda {

inline constexpr int kFoldBlockSize = 256;
inline constexpr int kLoadsInFlight = 4;

template <typename T>
struct FloatTerms {
    using Number = float;
    using Loaded = Piece<T>;
    static constexpr int kLanes = kPackLanes<T>;

    ElementType type;

    [[nodiscard]] SARDONYX_DEVICE Loaded load(const void* data, int64_t offset, int64_t step, int length) const {
        return Loaded::load(static_cast<const T*>(data) + offset, step, length);
    }
};

/// Integers and bool.
struct IntegerTerms {
    using Number = int64_t;
    static constexpr int kLanes = 4;
    using Loaded = Piece<int64_t, kLanes>;

    ElementType type;

    [[nodiscard]] SARDONYX_DEVICE Loaded load(const void* data, int64_t offset, int64_t step, int length) const {
        Pack<int64_t, kLanes> terms{};
        with_element_type(type, [&]<typename T>(std::type_identity<T>) {
            if constexpr (std::is_integral_v<T> || std::is_same_v<T, Truth>) {
                Piece<T, kLanes>::load(static_cast<const T*>(data) + offset, step, length).unpack(terms.lanes);
            }
        });
        return Loaded::of(terms);
    }
};

/// What both kernels share. A step is one piece of one output's terms, or one term of a piece of outputs.
template <typename Terms, typename Combination>
struct Fold {
    static constexpr int kLanes = Terms::kLanes;
    using Total = typename Combination::Total;

    Terms terms;
    Combination combination;
    int64_t steps = 0;
    int64_t parts = 1;
    int64_t steps_per_part = 0;
    Pieces pieces;
    Locator output;
    Locator kept;
    Locator reduced;

    /// Takes in every `spacing`-th step of a part, from its step `rank` on.
    template <bool kAlongTerms>
    SARDONYX_DEVICE void gather(const void* data, int64_t item, int64_t part, int rank, int spacing,
                                Total (&totals)[kLanes]) const {
#pragma unroll
        for (Total& total : totals) {
            total = combination.identity;
        }
        const int64_t start = kept.offset(item);
        const int64_t end = least((part + 1) * steps_per_part, steps);
        const int64_t lane_step = kAlongTerms ? reduced.step() : kept.step();
        const int outputs = kAlongTerms ? 1 : pieces.length(item);
        // Integers choose their type in each load, which is too much code to repeat.
        constexpr int kBatch = std::is_integral_v<typename Terms::Number> ? 1 : kLoadsInFlight;
#pragma unroll 1
        for (int64_t first = part * steps_per_part + rank; first < end; first += spacing * kBatch) {
            typename Terms::Loaded loaded[kBatch];
            int lengths[kBatch];
#pragma unroll
            for (int index = 0; index < kBatch; ++index) {
                const int64_t step = first + index * spacing;
                lengths[index] = step >= end ? 0 : (kAlongTerms ? pieces.length(step) : outputs);
                loaded[index] = terms.load(data, start + reduced.offset(step), lane_step, lengths[index]);
            }
#pragma unroll
            for (int index = 0; index < kBatch; ++index) {
                const int64_t step = first + index * spacing;
                typename Terms::Number values[kLanes];
                loaded[index].unpack(values);
                combination.absorb(totals, values, lengths[index], kAlongTerms ? step * kLanes : step,
                                   kAlongTerms ? 1 : 0);
            }
        }
    }

    SARDONYX_DEVICE void deliver(const Addresses& at, int64_t offset, int64_t part, const Total& total) const {
        if (parts == 1) {
            combination.store(at.output, offset, total);
        } else {
            reinterpret_cast<Total*>(at.scratch)[offset * parts + part] = total;
        }
    }
};

/// For terms that are neighbours. A team has one part of one output.
template <typename Terms, typename Combination>
struct RowFold {
    using Total = typename Combination::Total;

    int64_t tasks;
    TeamShape team;
    Fold<Terms, Combination> fold;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        const int64_t part = fold.parts == 1 ? 0 : take_coordinate(task, fold.parts);
        const auto merged = [this](const Total& left, const Total& right) {
            return fold.combination.merged(left, right);
        };
        Total totals[Terms::kLanes];
        fold.template gather<true>(at.inputs[0], task, part, threads.rank(), threads.size(), totals);
#pragma unroll
        for (int lane = 1; lane < Terms::kLanes; ++lane) {
            totals[0] = merged(totals[0], totals[lane]);
        }
        const Total total = threads.reduce(totals[0], merged);
        if (threads.rank() == 0) {
            fold.deliver(at, fold.output.offset(task), part, total);
        }
    }
};

/// For outputs that are neighbours. Along x are their pieces, along the block's y their terms, and along the grid's y
/// the parts.
template <typename Terms, typename Combination>
struct ColumnFold {
    static constexpr int kThreads = kFoldBlockSize;
    using Total = typename Combination::Total;

    Fold<Terms, Combination> fold;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t piece = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
        Total totals[Terms::kLanes];
        fold.template gather<false>(at.inputs[0], piece, blockIdx.y, static_cast<int>(threadIdx.y),
                                    static_cast<int>(blockDim.y), totals);
        reduce_columns(totals,
                       [this](const Total& left, const Total& right) { return fold.combination.merged(left, right); });
        const int length = threadIdx.y == 0 ? fold.pieces.length(piece) : 0;
        const int64_t first = fold.output.offset(piece);
#pragma unroll
        for (int lane = 0; lane < Terms::kLanes; ++lane) {
            if (lane < length) {
                fold.deliver(at, first + lane * fold.output.step(), blockIdx.y, totals[lane]);
            }
        }
    }
};

template <typename Combination>
struct MergeParts {
    using Total = typename Combination::Total;

    int64_t tasks;
    TeamShape team;
    Combination combination;
    int64_t parts;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t output, const Team& threads) const {
        const auto merged = [this](const Total& left, const Total& right) { return combination.merged(left, right); };
        Total total = combination.identity;
        for (int64_t part = threads.rank(); part < parts; part += threads.size()) {
            total = merged(total, reinterpret_cast<const Total*>(at.scratch)[output * parts + part]);
        }
        total = threads.reduce(total, merged);
        if (threads.rank() == 0) {
            combination.store(at.output, output, total);
        }
    }
};

}  // namespace sardonyx::cuda
