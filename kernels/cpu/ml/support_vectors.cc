#include "kernels/cpu/ml/support_vectors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sardonyx::cpu {
namespace {

/// The symmetric matrix Q, for which p'Qp measures how badly probabilities p fit the pairs.
void fill_misfit(const float* pairwise, size_t classes, std::span<float> misfit) {
    std::ranges::fill(misfit, 0.0F);
    for (size_t first = 0; first < classes; ++first) {
        for (size_t second = first + 1; second < classes; ++second) {
            const float wins = *pairwise++;
            const float loses = 1 - wins;
            misfit[first * classes + first] += loses * loses;
            misfit[second * classes + second] += wins * wins;
            misfit[first * classes + second] = -wins * loses;
            misfit[second * classes + first] = -wins * loses;
        }
    }
}

float dot(std::span<const float> left, const float* right) {
    return std::inner_product(left.begin(), left.end(), right, 0.0F);
}

}  // namespace

int64_t vote_in_pairs(const PairClassifiers& classifiers, const float* kernel_values, float* decisions,
                      std::span<int64_t> wins) {
    const std::span<const int64_t> starts = classifiers.class_starts;
    const auto contribution = [&](size_t own_class, size_t coefficient_row) {
        const float* coefficients = classifiers.coefficients + coefficient_row * starts.back();
        double sum = 0;
        for (int64_t vector = starts[own_class]; vector < starts[own_class + 1]; ++vector) {
            sum += coefficients[vector] * kernel_values[vector];
        }
        return sum;
    };
    std::ranges::fill(wins, 0);
    size_t pair = 0;
    for (size_t first = 0; first < wins.size(); ++first) {
        for (size_t second = first + 1; second < wins.size(); ++second, ++pair) {
            const double decision =
                contribution(first, second - 1) + contribution(second, first) + classifiers.intercepts[pair];
            decisions[pair] = static_cast<float>(decision);
            ++wins[decision > 0 ? first : second];
        }
    }
    return std::ranges::max_element(wins) - wins.begin();
}

void couple_pairs(const float* pairwise, std::span<float> probabilities, std::span<float> scratch) {
    // Models are calibrated with LIBSVM, so the search stops where that one does.
    constexpr int kMaxSweeps = 100;
    const size_t classes = probabilities.size();
    const float tolerance = 0.005F / static_cast<float>(classes);

    const std::span<float> gradient = scratch.first(classes);
    const std::span<float> misfit = scratch.subspan(classes);
    fill_misfit(pairwise, classes, misfit);
    std::ranges::fill(probabilities, 1 / static_cast<float>(classes));
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
        for (size_t index = 0; index < classes; ++index) {
            gradient[index] = dot(probabilities, &misfit[index * classes]);
        }
        // At the minimum, every element of Qp equals p'Qp.
        const float cost = dot(probabilities, gradient.data());
        if (std::ranges::all_of(gradient, [&](float slope) { return std::abs(slope - cost) < tolerance; })) {
            return;
        }
        for (size_t moved = 0; moved < classes; ++moved) {
            const float* row = &misfit[moved * classes];
            const float step = (dot(probabilities, gradient.data()) - gradient[moved]) / row[moved];
            probabilities[moved] += step;
            for (size_t index = 0; index < classes; ++index) {
                gradient[index] = (gradient[index] + step * row[index]) / (1 + step);
                probabilities[index] /= 1 + step;
            }
        }
    }
}

}  // namespace sardonyx::cpu
