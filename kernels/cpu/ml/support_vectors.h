#pragma once

#include <span>

#include "core/tensor/shape.h"

// The steps of a support vector machine, each for one row. Pairs of classes come in the order (0, 1), (0, 2) and so
// on, then (1, 2).

namespace sardonyx::cpu {

/// A classifier for each pair of classes, in LIBSVM's layout.
struct PairClassifiers {
    /// The support vectors are grouped by class. This has an entry for each class, and then their count.
    std::span<const int64_t> class_starts;

    /// A row for each other class that a support vector may meet, and a column for each vector.
    const float* coefficients;
    const float* intercepts;
};

/// Writes each pair's decision, which is positive for its first class, and returns the class that wins most often.
/// `wins` is scratch with an element for each class.
int64_t vote_in_pairs(const PairClassifiers& classifiers, const float* kernel_values, float* decisions,
                      std::span<int64_t> wins);

/// The probabilities of the classes that best explain those of each pair's first class, by the second method of Wu,
/// Lin and Weng (2004). `scratch` has `classes * (classes + 1)` elements.
void couple_pairs(const float* pairwise, std::span<float> probabilities, std::span<float> scratch);

}  // namespace sardonyx::cpu
