#pragma once

#include "kernels/cuda/attention/row_result.cuh"
#include "kernels/cuda/device/team.cuh"

// Flash decoding: where there are too few rows to fill the GPU, several blocks each take a part of a row's keys, and a
// second kernel merges what they found, always in the same order.

namespace sardonyx::cuda {

/// What some of its keys give a row: floats that hold the weighted values, and then their `RowWeight`.
struct PartialRow {
    /// Of the floats behind the values, which keep the next row aligned.
    static constexpr int kTail = 8;

    float* sums;
    int64_t width;

    [[nodiscard]] SARDONYX_DEVICE RowWeight& weight() const { return *reinterpret_cast<RowWeight*>(sums + width); }

    /// For a row in the scratch memory.
    SARDONYX_DEVICE void store(int64_t column, const float (&run)[kResultLanes]) const {
        store_run(sums + column, kResultLanes, run);
    }

    SARDONYX_DEVICE void add_to(float (&merged)[kResultLanes], int64_t column, float factor) const {
        float own[kResultLanes];
        load_floats(sums + column, own);
#pragma unroll
        for (int lane = 0; lane < kResultLanes; ++lane) {
            merged[lane] += own[lane] * factor;
        }
    }
};

/// The scratch memory, which is a `PartialRow` for each [shared head, row, part].
struct KeyParts {
    Divisor count;
    int64_t width;  ///< Of a value, in whole runs.

    /// `row` counts through all shared heads.
    [[nodiscard]] SARDONYX_DEVICE PartialRow of(const Addresses& at, int64_t row, std::uint32_t part) const {
        const int64_t index = row * count.value() + part;
        return {reinterpret_cast<float*>(at.scratch) + index * (width + PartialRow::kTail), width};
    }
};

/// A team shares out the parts of one run of the result.
template <typename T>
struct MergeOfParts {
    int64_t tasks;
    TeamShape team;
    AttentionProblem problem;
    KeyParts parts;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t row = task;
        const int64_t column = take_coordinate(row, parts.width / kResultLanes) * kResultLanes;
        float reference = -kInfinity;
        for (std::uint32_t part = threads.rank(); part < parts.count.value(); part += threads.size()) {
            reference = std::fmax(reference, parts.of(at, row, part).weight().reference);
        }
        RowWeight weight{team_maximum(threads, reference), 0};
        float sums[kResultLanes] = {};
        for (std::uint32_t part = threads.rank(); part < parts.count.value(); part += threads.size()) {
            const PartialRow partial = parts.of(at, row, part);
            const float factor = relative_weight(partial.weight().reference, weight.reference);
            weight.total += partial.weight().total * factor;
            partial.add_to(sums, column, factor);
        }
        weight.total = team_sum(threads, weight.total);
#pragma unroll
        for (int lane = 0; lane < kResultLanes; ++lane) {
            sums[lane] = team_sum(threads, sums[lane]);
        }
        if (threads.rank() == 0) {
            int64_t head_index = row;
            const auto row_of_head = static_cast<std::uint32_t>(take_coordinate(head_index, problem.shape.rows()));
            const SharedHead head(problem, at, static_cast<std::uint32_t>(head_index));
            RowResult<T>(head, row_of_head, weight).store(column, sums);
        }
    }
};

}  // namespace sardonyx::cuda
