#include "kernels/cpu/reduce/token_sampling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "kernels/cpu/attention/attention_kernels.h"

namespace sardonyx::cpu {
namespace {

struct Softmax {
    float largest = std::numeric_limits<float>::lowest();
    float total = 0;

    [[nodiscard]] bool is_distribution() const { return total > 0 && std::isfinite(total); }
};

/// Turns logits into weights, of which the largest is 1.
Softmax exponentiate(std::span<float> logits, float scale) {
    Softmax softmax;
    attention_kernels().continue_row({.scores = logits.data(),
                                      .keys = std::ssize(logits),
                                      .scale = scale,
                                      .largest = &softmax.largest,
                                      .totals = &softmax.total});
    return softmax;
}

/// The least weight that top-k and top-p keep. Only those above a falling floor are sorted, which are mostly few.
float least_kept_weight(std::span<const float> weights, float total, std::int64_t top_k, float top_p, float* room) {
    std::span<float> likeliest;
    for (const float floor : {1e-2F, 1e-4F, 1e-6F, 1e-9F, 0.0F}) {
        likeliest = {room,
                     std::copy_if(weights.begin(), weights.end(), room, [=](float weight) { return weight >= floor; })};
        if (top_k > 0 ? std::ssize(likeliest) >= top_k
                      : std::reduce(likeliest.begin(), likeliest.end(), 0.0) >= top_p * total) {
            break;
        }
    }
    double mass = total;
    if (top_k > 0) {
        std::ranges::nth_element(likeliest, likeliest.begin() + top_k - 1, std::greater());
        const auto is_kept = [last = likeliest[top_k - 1]](float weight) { return weight >= last; };
        likeliest = {likeliest.begin(), std::partition(likeliest.begin(), likeliest.end(), is_kept)};
        mass = std::reduce(likeliest.begin(), likeliest.end(), 0.0);
    }
    std::ranges::sort(likeliest, std::greater());
    double sum = 0;
    const auto last = std::find_if(likeliest.begin(), likeliest.end() - 1,
                                   [&](float weight) { return (sum += weight) >= top_p * mass && top_p < 1; });
    return *last;
}

std::int64_t draw_token(std::span<const float> weights, float least, float draw) {
    const auto kept = [least](float weight) { return weight >= least ? weight : 0.0F; };
    double left = draw * std::transform_reduce(weights.begin(), weights.end(), 0.0, std::plus(), kept);
    std::int64_t last = -1;
    for (std::int64_t token = 0; token < std::ssize(weights) && left >= 0; ++token) {
        if (kept(weights[token]) > 0) {
            last = token;
            left -= weights[token];
        }
    }
    return last;
}

std::int64_t choose_token(std::span<const float> logits, const SamplingNumbers& numbers, std::int64_t top_k,
                          std::span<const std::int64_t> penalized, float* scratch) {
    const std::span weights(scratch, logits.size());
    std::ranges::copy(logits, weights.begin());
    for (const std::int64_t token : penalized) {
        if (token >= 0 && token < std::ssize(logits)) {
            weights[token] = numbers.penalized(logits[token]);
        }
    }
    if (numbers.is_greedy()) {
        return std::ranges::max_element(weights) - weights.begin();
    }
    const Softmax softmax = exponentiate(weights, 1 / numbers.temperature);
    if (!softmax.is_distribution()) {
        return -1;
    }
    top_k = top_k < std::ssize(logits) ? top_k : 0;
    const bool is_filtered = top_k > 0 || numbers.top_p < 1;
    const float least =
        is_filtered ? least_kept_weight(weights, softmax.total, top_k, numbers.top_p, scratch + logits.size()) : 0;
    return draw_token(weights, std::max(least, numbers.min_p), numbers.draw);
}

}  // namespace

SampledToken sample_token(std::span<const float> logits, const SamplingNumbers& numbers, const SamplingCounts& counts,
                          std::span<const std::int64_t> penalized, float* scratch) {
    std::ranges::copy(logits, scratch);
    const Softmax softmax = exponentiate({scratch, logits.size()}, 1);
    std::int64_t token = softmax.is_distribution() ? counts.forced : std::ssize(logits);
    if (token < 0 && numbers.is_greedy() && numbers.repetition_penalty == 1) {
        token = std::ranges::find(logits, softmax.largest) - logits.begin();
    } else if (token < 0) {
        token = choose_token(logits, numbers, counts.top_k, penalized, scratch);
    }
    if (token < 0 || token >= std::ssize(logits)) {
        return {-1, std::numeric_limits<float>::quiet_NaN()};
    }
    return {token, logits[token] - softmax.largest - std::log(softmax.total)};
}

}  // namespace sardonyx::cpu
