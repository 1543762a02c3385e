#pragma once

#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"

// Flash decoding: attention of a few queries, whose keys are split so that one token fills the device.

namespace sardonyx::cuda {

/// A team takes one row through a part of its keys. For each task it writes floats to the scratch memory: the weighted
/// values, the largest logit and the total weight.
struct PartialAttention {
    static constexpr int kKeysPerStep = 64;
    static constexpr int kStatistics = 2;

    int64_t tasks;
    TeamShape team;
    AttentionShape shape;
    int64_t parts;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t rest = task;
        const int64_t part = take_coordinate(rest, parts);
        const int64_t index = take_coordinate(rest, shape.rows());
        const SharedHead head(shape, at, rest);
        const SharedHead::Row row = head.row(index);
        float* const sums = reinterpret_cast<float*>(at.scratch) + task * (shape.value_size + kStatistics);
        auto* const weights = reinterpret_cast<float*>(threads.shared());
        for (int64_t column = threads.rank(); column < shape.value_size; column += threads.size()) {
            sums[column] = 0;
        }

        float largest = -kInfinity;
        float total = 0;
        const KeyRange reach = row.seen.reach;
        for (int64_t first = reach.begin + part * kKeysPerStep; first < reach.end; first += parts * kKeysPerStep) {
            const auto count = static_cast<int>(least(kKeysPerStep, reach.end - first));
            float next = largest;
            for (int key = threads.rank(); key < count; key += threads.size()) {
                const int64_t token = first + key;
                weights[key] =
                    head.is_hidden(row, token) ? -kInfinity : head.logit(row, token, head.product(index, token));
                next = std::fmax(next, weights[key]);
            }
            next = team_maximum(threads, next);
            const float correction = std::exp(largest - shift_for(next));
            largest = next;

            float added = 0;
            for (int key = threads.rank(); key < count; key += threads.size()) {
                weights[key] = std::exp(weights[key] - shift_for(largest));
                added += weights[key];
            }
            total = total * correction + team_sum(threads, added);
            threads.synchronize();

            for (int64_t column = threads.rank(); column < shape.value_size; column += threads.size()) {
                float sum = 0;
                for (int key = 0; key < count; ++key) {
                    const float term = weights[key] * head.value_element(first + key, column);
                    sum += std::isnan(term) && head.is_hidden(row, first + key) ? 0 : term;
                }
                sums[column] = sums[column] * correction + sum;
            }
            threads.synchronize();
        }
        if (threads.rank() == 0) {
            sums[shape.value_size] = largest;
            sums[shape.value_size + 1] = total;
        }
    }
};

/// Joins what `PartialAttention` wrote, with a task for each quad of the result.
struct AttentionMerge {
    int64_t tasks;
    AttentionShape shape;
    int64_t parts;
    int64_t quads_per_row;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        const int64_t column = take_coordinate(rest, quads_per_row) * kQuadLanes;
        const int64_t part_size = shape.value_size + PartialAttention::kStatistics;
        const float* const first = reinterpret_cast<const float*>(at.scratch) + rest * parts * part_size;
        const float* const end = first + parts * part_size;
        float largest = -kInfinity;
        for (const float* part = first; part != end; part += part_size) {
            largest = std::fmax(largest, part[shape.value_size]);
        }
        Quad sums = splat(0);
        float total = 0;
        for (const float* part = first; part != end; part += part_size) {
            const float correction = std::exp(part[shape.value_size] - shift_for(largest));
            const Quad added =
                load_quad(ElementType::kFloat32, part, column, 1, lanes_within(column, shape.value_size));
            sums = each_lane([&](int lane) { return sums[lane] + added[lane] * correction; });
            total += part[shape.value_size + 1] * correction;
        }
        const int64_t index = take_coordinate(rest, shape.rows());
        SharedHead(shape, at, rest).store(index, column, sums, total, shift_for(largest));
    }
};

}  // namespace sardonyx::cuda
