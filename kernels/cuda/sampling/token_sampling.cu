#include "kernels/cuda/sampling/token_sampling.h"

#include <limits>

#include "core/tensor/element_traits.h"
#include "kernels/common/token_sampling.h"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/team.cuh"

namespace sardonyx::cuda {
namespace {

/// Numbers for each token of a row. Unless it says otherwise, a thread takes every `size`-th from its rank.
class TokenRow {
public:
    SARDONYX_DEVICE TokenRow(const float* numbers, int count) : numbers_(numbers), count_(count) {}

    template <typename Visitor>
    SARDONYX_DEVICE void for_own(const Visitor& visit) const {
#pragma unroll 8
        for (int token = Team().rank(); token < count_; token += Team().size()) {
            visit(token, numbers_[token]);
        }
    }

    template <typename Term>
    [[nodiscard]] SARDONYX_DEVICE float sum_of(const Term& term) const {
        float sum = 0;
        for_own([&](int /*token*/, float number) { sum += term(number); });
        return team_sum(Team(), sum);
    }

    struct Best {
        float number;
        int token;
    };

    /// The first of the largest.
    [[nodiscard]] SARDONYX_DEVICE Best best() const {
        const auto better = [](Best left, Best right) {
            return right.number > left.number || (right.number == left.number && right.token < left.token) ? right
                                                                                                           : left;
        };
        Best own{std::numeric_limits<float>::lowest(), count_};
        for_own([&](int token, float number) { own = better(own, {number, token}); });
        return Team().reduce(own, better);
    }

    /// How many weights reach the floor, or how much they weigh.
    [[nodiscard]] SARDONYX_DEVICE float measure(float floor, bool counts) const {
        return sum_of([=](float weight) { return weight < floor ? 0 : counts ? 1 : weight; });
    }

    /// The highest floor at which the measure is still as wanted, found bit by bit.
    [[nodiscard]] SARDONYX_DEVICE float highest_floor(float wanted, bool counts) const {
        std::uint32_t floor = 0;
#pragma unroll 1
        for (std::uint32_t bit = 1U << 29; bit > 0; bit /= 2) {
            floor |= measure(bits_as<float>(floor | bit), counts) >= wanted ? bit : 0;
        }
        return bits_as<float>(floor);
    }

    /// Each thread packs its own weights that reach the floor, so its count is its own.
    [[nodiscard]] SARDONYX_DEVICE TokenRow above(float floor, float* room) const {
        int end = Team().rank();
        for_own([&](int /*token*/, float weight) {
            if (weight >= floor) {
                room[end] = weight;
                end += Team().size();
            }
        });
        return {room, end};
    }

    /// Here each thread takes one stretch, since the weights add up in the order of the vocabulary.
    [[nodiscard]] SARDONYX_DEVICE int draw(float floor, float fraction) const {
        const int stretch = ceil_divide(count_, Team().size());
        const int begin = Team().rank() * stretch;
        const int end = least(begin + stretch, count_);
        float total = 0;
        for (int token = begin; token < end; ++token) {
            total += numbers_[token] >= floor ? numbers_[token] : 0;
        }
        float before = Team().scan(total, 0.0F, [](float left, float right) { return left + right; });
        int last = -1;
        for (int token = begin; token < end && before <= fraction * total; ++token) {
            if (numbers_[token] >= floor && numbers_[token] > 0) {
                last = token;
                before += numbers_[token];
            }
        }
        return Team().reduce(last, [](int left, int right) { return greatest(left, right); });
    }

private:
    const float* numbers_;
    int count_;
};

/// The least weight that top-k and top-p keep. Only those above a falling floor are searched, which are mostly few.
SARDONYX_DEVICE float least_kept_weight(const TokenRow& weights, float total, int64_t top_k, float top_p, float* room) {
    const bool counts = top_k > 0;
    const float wanted = counts ? static_cast<float>(top_k) : top_p * total;
    float floor = 1e-3F;
    TokenRow likeliest = weights.above(floor, room);
    while (floor > 0 && likeliest.measure(floor, counts) < wanted) {
        floor = floor > 1e-8F ? floor * 1e-3F : 0;
        likeliest = weights.above(floor, room);
    }
    floor = likeliest.highest_floor(wanted, counts);
    if (counts && top_p < 1) {
        floor = std::fmax(floor, likeliest.highest_floor(top_p * likeliest.measure(floor, false), false));
    }
    return floor;
}

/// A block takes a row.
struct TokenSampling {
    static constexpr int kThreads = kMaxTeamSize;

    int vocabulary;
    int64_t count_width;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t row = blockIdx.x;
        const float* const given = static_cast<const float*>(at.inputs[0]) + row * vocabulary;
        const SamplingNumbers numbers = static_cast<const SamplingNumbers*>(at.inputs[1])[row];
        const int64_t* const counts = static_cast<const int64_t*>(at.inputs[2]) + row * count_width;
        const TokenRow logits(given, vocabulary);
        const TokenRow::Best best = logits.best();
        const float total = logits.sum_of([&](float logit) { return std::exp(logit - best.number); });

        int64_t token = total > 0 && std::isfinite(total) ? counts[1] : vocabulary;
        if (token < 0 && numbers.is_greedy() && numbers.repetition_penalty == 1) {
            token = best.token;
        } else if (token < 0) {
            token = choose(given, numbers, counts, reinterpret_cast<float*>(at.scratch) + 2 * row * vocabulary);
        }
        if (Team().rank() == 0) {
            const bool is_found = token >= 0 && token < vocabulary;
            static_cast<int64_t*>(at.output)[row] = is_found ? token : -1;
            static_cast<float*>(at.further_outputs[0])[row] =
                is_found ? given[token] - best.number - std::log(total) : std::numeric_limits<float>::quiet_NaN();
        }
    }

private:
    SARDONYX_DEVICE int choose(const float* logits, const SamplingNumbers& numbers, const int64_t* counts,
                               float* scratch) const {
        TokenRow(logits, vocabulary).for_own([&](int token, float logit) { scratch[token] = logit; });
        barrier();
        for (int64_t index = kSamplingCounts + Team().rank(); index < count_width; index += Team().size()) {
            if (const int64_t token = counts[index]; token >= 0 && token < vocabulary) {
                scratch[token] = numbers.penalized(logits[token]);
            }
        }
        barrier();
        const TokenRow weights(scratch, vocabulary);
        const TokenRow::Best best = weights.best();
        if (numbers.is_greedy()) {
            return best.token;
        }
        weights.for_own(
            [&](int token, float logit) { scratch[token] = std::exp((logit - best.number) / numbers.temperature); });
        barrier();
        float floor = numbers.min_p;
        if (const int64_t top_k = counts[0] < vocabulary ? counts[0] : 0; top_k > 0 || numbers.top_p < 1) {
            const float total = weights.measure(0, false);
            floor = std::fmax(floor, least_kept_weight(weights, total, top_k, numbers.top_p, scratch + vocabulary));
        }
        return weights.draw(std::fmin(floor, 1.0F), numbers.draw);
    }
};

}  // namespace

Job sample_tokens(int64_t rows, int64_t vocabulary, int64_t count_width) {
    const auto threads = static_cast<unsigned>(greatest(team_for(vocabulary).size, kWarpSize));
    Job job = job_of(TokenSampling{static_cast<int>(vocabulary), count_width}, {blocks_for(rows, 1), threads});
    job.scratch_size = storage_size(ElementType::kFloat32, 2 * rows * vocabulary);
    return job;
}

}  // namespace sardonyx::cuda
