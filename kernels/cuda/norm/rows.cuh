#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/device/walk.cuh"

// Softmax and normalisation, with a team for each row of a row-major tensor. The passes after the first find the row in
// the cache. The output may be the input.

namespace sardonyx::cuda {

struct Rows {
    ElementType type;
    int64_t length;

    /// Calls `visit(offset, lanes, quad)` for this thread's share of a row. The lanes beyond its end hold `filler`.
    template <typename Visitor>
    SARDONYX_DEVICE void visit(const Team& team, const void* data, int64_t row, float filler,
                               const Visitor& visitor) const {
        for (int64_t first = team.rank() * kQuadLanes; first < length; first += team.size() * kQuadLanes) {
            const int lanes = lanes_within(first, length);
            visitor(row * length + first, lanes, load_quad(type, data, row * length + first, 1, lanes, filler));
        }
    }
};

struct RowSoftmax {
    int64_t tasks;
    TeamShape team;
    Rows rows;
    bool logarithm;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t row, const Team& threads) const {
        float largest = -kInfinity;
        rows.visit(threads, at.inputs[0], row, -kInfinity, [&](int64_t, int, const Quad& x) {
            largest = std::fmax(largest, std::fmax(std::fmax(x[0], x[1]), std::fmax(x[2], x[3])));
        });
        largest = team_maximum(threads, largest);

        // For a logarithm, the powers of one are counted apart, or they would round away a confident class's result.
        float total = 0;
        float ones = 0;
        rows.visit(threads, at.inputs[0], row, -kInfinity, [&](int64_t, int, const Quad& x) {
            total += sum_of(each_lane([&](int lane) {
                const float power = std::exp(x[lane] - largest);
                const float one = logarithm && power == 1 ? 1 : 0;
                ones += one;
                return power - one;
            }));
        });
        total = team_sum(threads, total);

        const float log_of_total = logarithm ? std::log1p(total + (team_sum(threads, ones) - 1)) : 0;
        const float factor = 1 / total;
        rows.visit(threads, at.inputs[0], row, 0, [&](int64_t offset, int lanes, const Quad& x) {
            store_quad(rows.type, at.output, offset, 1, lanes, each_lane([&](int lane) {
                           return logarithm ? x[lane] - largest - log_of_total : std::exp(x[lane] - largest) * factor;
                       }));
        });
    }
};

/// Inputs 1 and 2 are the gain and the shift, and either may be null.
struct RowNormalization {
    int64_t tasks;
    TeamShape team;
    Rows rows;
    float epsilon;
    bool subtracts_mean;

    // The tensor, the gain and the shift: from row to row, and in quads within one.
    Walk<3> across;
    Walk<3> within;
    int64_t pieces;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t row, const Team& threads) const {
        const auto count = static_cast<float>(rows.length);
        float mean = 0;
        if (subtracts_mean) {
            rows.visit(threads, at.inputs[0], row, 0, [&](int64_t, int, const Quad& x) { mean += sum_of(x); });
            mean = team_sum(threads, mean) / count;
        }
        // The variance takes a pass of its own, because the difference of two sums cancels when the mean is large.
        float squares = 0;
        rows.visit(threads, at.inputs[0], row, mean, [&](int64_t, int, const Quad& x) {
            squares += sum_of(each_lane([&](int lane) { return (x[lane] - mean) * (x[lane] - mean); }));
        });
        const float factor = 1 / std::sqrt(team_sum(threads, squares) / count + epsilon);

        // In place, a thread may now overwrite what another has read.
        threads.synchronize();
        const Walk<3>::Offsets starts = across.offsets(row);
        for (int64_t index = threads.rank(); index < pieces; index += threads.size()) {
            const Walk<3>::Piece piece = within.piece(index);
            const auto input = [&](size_t which, float fallback) {
                return at.inputs[which] == nullptr
                           ? splat(fallback)
                           : load_quad(rows.type, at.inputs[which], starts[which] + piece.offsets[which],
                                       within.step(which), piece.length);
            };
            const Quad x = input(0, 0);
            const Quad gain = input(1, 1);
            const Quad shift = input(2, 0);
            store_quad(rows.type, at.output, starts[0] + piece.offsets[0], 1, piece.length,
                       each_lane([&](int lane) { return (x[lane] - mean) * factor * gain[lane] + shift[lane]; }));
        }
    }
};

}  // namespace sardonyx::cuda
