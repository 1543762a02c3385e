#include "kernels/cpu/signal/weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

constexpr double kMelsPerDecade = 2595;
constexpr double kMelCornerHertz = 700;
constexpr int64_t kCyclesPerFilter = 1000;

double to_mels(double hertz) {
    return kMelsPerDecade * std::log10(1 + hertz / kMelCornerHertz);
}

double to_hertz(double mels) {
    return kMelCornerHertz * (std::pow(10, mels / kMelsPerDecade) - 1);
}

/// The bin of one of the evenly spaced points at which the filters start, peak and end. As in ONNX's reference, the
/// last point is one step short of the upper edge.
int64_t bin_of_point(const MelFilterBank& bank, int64_t point) {
    const double lowest = to_mels(bank.lower_hertz);
    const double step = (to_mels(bank.upper_hertz) - lowest) / static_cast<double>(bank.filters + 2);
    const double hertz = to_hertz(lowest + static_cast<double>(point) * step);
    const double bin =
        std::floor(static_cast<double>(bank.dft_length + 1) * hertz / static_cast<double>(bank.sample_rate));
    const int64_t last_bin = bank.dft_length / 2;
    require(bin >= 0 && bin <= static_cast<double>(last_bin), "{} Hz is outside a spectrum sampled at {} Hz",
            bank.upper_hertz, bank.sample_rate);
    return static_cast<int64_t>(bin);
}

}  // namespace

void fill_cosine_window(std::span<const double> coefficients, int64_t period, std::span<double> window) {
    constexpr int64_t kCyclesPerSample = 100;
    stoppable_for(std::ssize(window), kCyclesPerSample, [&](int64_t sample) {
        const double angle = 2 * std::numbers::pi * static_cast<double>(sample) / static_cast<double>(period);
        window[sample] = coefficients[0];
        for (size_t k = 1; k < coefficients.size(); ++k) {
            window[sample] += coefficients[k] * std::cos(static_cast<double>(k) * angle);
        }
    });
}

void fill_mel_weights(const MelFilterBank& bank, double* weights) {
    require(bank.lower_hertz >= 0 && bank.lower_hertz <= bank.upper_hertz, "there is no band from {} Hz to {} Hz",
            bank.lower_hertz, bank.upper_hertz);
    zero_bytes(weights, (bank.dft_length / 2 + 1) * bank.filters * sizeof(double));
    for (int64_t filter = 0; filter < bank.filters; ++filter) {
        const int64_t start = bin_of_point(bank, filter);
        const int64_t peak = bin_of_point(bank, filter + 1);
        const int64_t end = bin_of_point(bank, filter + 2);
        checkpoint(kCyclesPerFilter + end - start);
        for (int64_t bin = start; bin < peak; ++bin) {
            weights[bin * bank.filters + filter] = static_cast<double>(bin - start) / static_cast<double>(peak - start);
        }
        weights[peak * bank.filters + filter] = 1;
        for (int64_t bin = peak + 1; bin < end; ++bin) {
            weights[bin * bank.filters + filter] = static_cast<double>(end - bin) / static_cast<double>(end - peak);
        }
    }
}

}  // namespace sardonyx::cpu
