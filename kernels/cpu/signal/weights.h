#pragma once

#include <span>

#include "core/tensor/shape.h"

// Weights for the samples of a frame, and for the bins of its spectrum.

namespace sardonyx::cpu {

/// A sum of cosines, where coefficient `k` belongs to the one that turns `k` times in `period` samples.
void fill_cosine_window(std::span<const double> coefficients, int64_t period, std::span<double> window);

struct MelFilterBank {
    int64_t filters;
    int64_t dft_length;
    int64_t sample_rate;
    double lower_hertz;
    double upper_hertz;
};

/// A row for each bin of a onesided spectrum, and a column for each triangular filter. Throws if a filter lies
/// outside the spectrum.
void fill_mel_weights(const MelFilterBank& bank, double* weights);

}  // namespace sardonyx::cpu
