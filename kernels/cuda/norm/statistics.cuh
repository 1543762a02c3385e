#pragma once

#include <limits>

#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/team.cuh"

// What a softmax and a normalisation need to know of a row. An element is a summary by itself, and `summarize` makes
// one of many, be they elements in registers or the parts of a long row. It reads them twice, through `each(visit)`.

namespace sardonyx::cuda {

struct SoftmaxStatistic {
    static constexpr bool kIsNormalization = false;

    struct Summary {
        float largest;

        /// The sum of exp(x - largest), less one. With the one, a confident class's logarithm would be rounded away.
        float rest;
    };

    struct Map {
        float largest;
        float adjustment;  ///< The logarithm of the total, or its reciprocal.
    };

    bool logarithm;

    SARDONYX_DEVICE static Summary of_element(float x, bool exists) { return {exists ? x : -kInfinity, 0}; }

    template <typename Each>
    [[nodiscard]] SARDONYX_DEVICE Summary summarize(const Team& team, float /*count*/, const Each& each) const {
        // Not from minus infinity, so that a part that is wholly masked adds zero to its row, and not NaN.
        float largest = std::numeric_limits<float>::lowest();
        each([&](const Summary& part) { largest = std::fmax(largest, part.largest); });
        largest = team_maximum(team, largest);

        float rest = 0;
        float ones = 0;
        each([&](const Summary& part) {
            const float distance = part.largest - largest;
            const float power = fast_exp(distance);
            ones += distance == 0 ? 1.0F : 0.0F;
            rest += distance == 0 ? part.rest : power * (1 + part.rest);
        });
        rest = team_sum(team, rest);
        return {largest, rest + (team_sum(team, ones) - 1)};
    }

    [[nodiscard]] SARDONYX_DEVICE Map map_of(const Summary& row) const {
        return {row.largest, logarithm ? std::log1p(row.rest) : 1 / (1 + row.rest)};
    }

    [[nodiscard]] SARDONYX_DEVICE float apply(const Map& map, float x) const {
        return logarithm ? x - map.largest - map.adjustment : fast_exp(x - map.largest) * map.adjustment;
    }
};

struct MomentStatistic {
    static constexpr bool kIsNormalization = true;

    struct Summary {
        float count;
        float mean;
        float squares;  ///< Of the distances from the mean. A difference of two sums would cancel if the mean is large.
    };

    struct Map {
        float mean;
        float factor;
    };

    float epsilon;
    bool subtracts_mean;

    SARDONYX_DEVICE static Summary of_element(float x, bool exists) { return {exists ? 1.0F : 0, exists ? x : 0, 0}; }

    template <typename Each>
    [[nodiscard]] SARDONYX_DEVICE Summary summarize(const Team& team, float count, const Each& each) const {
        float mean = 0;
        if (subtracts_mean) {
            each([&](const Summary& part) { mean += part.count * part.mean; });
            mean = team_sum(team, mean) / count;
        }
        float squares = 0;
        each([&](const Summary& part) {
            const float distance = part.mean - mean;
            squares += part.count * distance * distance + part.squares;
        });
        return {count, mean, team_sum(team, squares)};
    }

    /// Chan's formula for two parts, of which the second may be empty.
    SARDONYX_DEVICE static Summary merged(const Summary& left, const Summary& right) {
        const float count = left.count + right.count;
        const float distance = right.mean - left.mean;
        const float shift = distance * (right.count * fast_reciprocal(greatest(count, 1.0F)));
        return {count, left.mean + shift, left.squares + right.squares + left.count * shift * distance};
    }

    [[nodiscard]] SARDONYX_DEVICE Map map_of(const Summary& row) const {
        return {row.mean, 1 / std::sqrt(row.squares / row.count + epsilon)};
    }

    [[nodiscard]] SARDONYX_DEVICE float apply(const Map& map, float x) const { return (x - map.mean) * map.factor; }
};

/// Scratch memory holds a summary for each row, and behind those the summaries of each row's parts. This makes the
/// former of the latter.
template <typename Statistic>
struct MergeSummaries {
    using Summary = typename Statistic::Summary;

    int64_t tasks;
    TeamShape team;
    Statistic statistic;
    int64_t parts;
    float row_length;

    [[nodiscard]] size_t scratch_size() const { return static_cast<size_t>(tasks * (1 + parts)) * sizeof(Summary); }

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t row, const Team& threads) const {
        auto* const of_rows = reinterpret_cast<Summary*>(at.scratch);
        const Summary* const of_parts = of_rows + tasks + row * parts;
        const Summary summary = statistic.summarize(threads, row_length, [&](const auto& visit) {
            for (int64_t part = threads.rank(); part < parts; part += threads.size()) {
                visit(of_parts[part]);
            }
        });
        if (threads.rank() == 0) {
            of_rows[row] = summary;
        }
    }
};

}  // namespace sardonyx::cuda
