#include "kernels/cpu/signal/fft.h"

#include <algorithm>
#include <array>
#include <numbers>
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

using Complex = std::complex<double>;

constexpr std::array kRadices{4, 2, 3, 5, 7};
constexpr int64_t kCyclesPerSample = 10;
constexpr int64_t kCyclesPerRoot = 100;

SampleGroup operator+(const SampleGroup& left, const SampleGroup& right) {
    return {left.real + right.real, left.imaginary + right.imaginary};
}

SampleGroup operator-(const SampleGroup& left, const SampleGroup& right) {
    return {left.real - right.real, left.imaginary - right.imaginary};
}

SampleGroup operator*(const SampleGroup& group, double factor) {
    return {group.real * factor, group.imaginary * factor};
}

SampleGroup operator*(const SampleGroup& group, const Complex& factor) {
    return {group.real * factor.real() - group.imaginary * factor.imag(),
            group.real * factor.imag() + group.imaginary * factor.real()};
}

SampleGroup times_i(const SampleGroup& group) {
    return {-group.imaginary, group.real};
}

SampleGroup conjugate(const SampleGroup& group) {
    return {group.real, -group.imaginary};
}

/// exp(-2 pi i numerator / denominator)
Complex root_of_unity(int64_t numerator, int64_t denominator) {
    const double turns = static_cast<double>(numerator) / static_cast<double>(denominator);
    return std::polar(1.0, -2 * std::numbers::pi * turns);
}

/// `entry` is given each index in turn, and the entries so far.
template <typename Entry>
ComplexTable tabulate(int64_t count, const Entry& entry) {
    ComplexTable table;
    table.reserve(count);
    stoppable_for(count, kCyclesPerRoot, [&](int64_t k) { table.push_back(entry(k, table)); });
    return table;
}

/// The transform of a few samples, given the roots of unity of that order.
template <size_t kRadix>
[[gnu::always_inline]] inline std::array<SampleGroup, kRadix> butterfly(const std::array<SampleGroup, kRadix>& x,
                                                                        const std::array<Complex, kRadix>& roots) {
    if constexpr (kRadix == 2) {
        return {x[0] + x[1], x[0] - x[1]};
    } else if constexpr (kRadix == 4) {
        const SampleGroup even_sum = x[0] + x[2];
        const SampleGroup even_difference = x[0] - x[2];
        const SampleGroup odd_sum = x[1] + x[3];
        const SampleGroup odd_difference = times_i(x[1] - x[3]);
        return {even_sum + odd_sum, even_difference - odd_difference, even_sum - odd_sum,
                even_difference + odd_difference};
    } else {
        // Samples j and -j meet conjugate roots, and so do bins k and -k.
        std::array<SampleGroup, kRadix> bins;
        bins[0] = x[0];
        for (size_t k = 1; k <= kRadix / 2; ++k) {
            bins[0] = bins[0] + (x[k] + x[kRadix - k]);
            SampleGroup cosines = x[0];
            SampleGroup sines{};
            for (size_t j = 1; j <= kRadix / 2; ++j) {
                cosines = cosines + (x[j] + x[kRadix - j]) * roots[j * k % kRadix].real();
                sines = sines + (x[j] - x[kRadix - j]) * roots[j * k % kRadix].imag();
            }
            bins[k] = cosines + times_i(sines);
            bins[kRadix - k] = cosines - times_i(sines);
        }
        return bins;
    }
}

/// Splits each of `interleaved` transforms into `kRadix` shorter ones, which are interleaved in turn.
template <size_t kRadix>
void split_transforms(const ComplexTable& roots, int64_t interleaved, const SampleGroup* source,
                      SampleGroup* destination) {
    const size_t part = roots.size() / kRadix;
    std::array<Complex, kRadix> butterfly_roots;
    for (size_t k = 0; k < kRadix; ++k) {
        butterfly_roots[k] = roots[k * part];
    }
    CheckpointCounter counter;
    for (size_t first = 0; first < part; first += interleaved) {
        std::array<Complex, kRadix> twiddles;
        for (size_t k = 1; k < kRadix; ++k) {
            twiddles[k] = roots[k * first];
        }
        for (int64_t transform = 0; transform < interleaved; ++transform) {
            counter.add(kRadix * kCyclesPerSample);
            std::array<SampleGroup, kRadix> samples;
            for (size_t k = 0; k < kRadix; ++k) {
                samples[k] = source[first + transform + k * part];
            }
            const std::array<SampleGroup, kRadix> bins = butterfly(samples, butterfly_roots);
            SampleGroup* output = destination + kRadix * first + transform;
            output[0] = bins[0];
            for (size_t k = 1; k < kRadix; ++k) {
                output[k * interleaved] = bins[k] * twiddles[k];
            }
        }
    }
}

/// Appends the radices that divide `length`, and returns what is left of it.
int64_t divide_out_radices(int64_t length, std::vector<int>& radices) {
    for (const int radix : kRadices) {
        for (; length % radix == 0; length /= radix) {
            radices.push_back(radix);
        }
    }
    return length;
}

/// The shortest length from `least` on that is a power of two times a small odd number.
int64_t quick_length(int64_t least) {
    int64_t best = 2 * least;
    for (int64_t length : {1, 3, 5, 9, 15}) {
        while (length < least) {
            length *= 2;
        }
        best = std::min(best, length);
    }
    return best;
}

}  // namespace

Fft::Fft(int64_t length) {
    int64_t pass_length = length;
    if (divide_out_radices(length, radices_) != 1) {
        // exp(-pi i k^2 / length), with the square kept small so that the angle stays exact.
        int64_t square = 0;
        chirp_ = tabulate(length, [&](int64_t k, const ComplexTable& /*earlier*/) {
            return root_of_unity(std::exchange(square, (square + 2 * k + 1) % (2 * length)), 2 * length);
        });
        pass_length = quick_length(2 * length - 1);
        radices_.clear();
        divide_out_radices(pass_length, radices_);
    }
    roots_ = tabulate(pass_length, [&](int64_t k, const ComplexTable& earlier) {
        return 2 * k <= pass_length ? root_of_unity(k, pass_length) : std::conj(earlier[pass_length - k]);
    });
    if (chirp_.empty()) {
        return;
    }

    CountedVector<SampleGroup> filter;
    resize_in_stretches(filter, workspace_length());
    stoppable_for(length, kCyclesPerSample, [&](int64_t k) {
        filter[k].real[0] = chirp_[k].real();
        filter[k].imaginary[0] = -chirp_[k].imag();
        filter[(pass_length - k) % pass_length] = filter[k];
    });
    const SampleGroup* spectrum = run_passes(filter.data(), filter.data() + pass_length);
    filter_spectrum_ = tabulate(pass_length, [&](int64_t k, const ComplexTable& /*earlier*/) {
        return Complex(spectrum[k].real[0], spectrum[k].imaginary[0]) / static_cast<double>(pass_length);
    });
}

SampleGroup* Fft::run_passes(SampleGroup* samples, SampleGroup* spare) const {
    int64_t interleaved = 1;
    for (const int radix : radices_) {
        switch (radix) {
            case 2:
                split_transforms<2>(roots_, interleaved, samples, spare);
                break;
            case 3:
                split_transforms<3>(roots_, interleaved, samples, spare);
                break;
            case 4:
                split_transforms<4>(roots_, interleaved, samples, spare);
                break;
            case 5:
                split_transforms<5>(roots_, interleaved, samples, spare);
                break;
            default:
                split_transforms<7>(roots_, interleaved, samples, spare);
        }
        std::swap(samples, spare);
        interleaved *= radix;
    }
    return samples;
}

const SampleGroup* Fft::transform(SampleGroup* workspace) const {
    SampleGroup* const second_half = workspace + roots_.size();
    if (chirp_.empty()) {
        return run_passes(workspace, second_half);
    }
    stoppable_for(std::ssize(roots_), kCyclesPerSample,
                  [&](int64_t k) { workspace[k] = k < std::ssize(chirp_) ? workspace[k] * chirp_[k] : SampleGroup{}; });

    // The way back is the forward transform between two conjugations.
    const SampleGroup* spectrum = run_passes(workspace, second_half);
    stoppable_for(std::ssize(roots_), kCyclesPerSample,
                  [&](int64_t k) { workspace[k] = conjugate(spectrum[k] * filter_spectrum_[k]); });
    const SampleGroup* convolved = run_passes(workspace, second_half);
    stoppable_for(std::ssize(chirp_), kCyclesPerSample,
                  [&](int64_t k) { workspace[k] = conjugate(convolved[k]) * chirp_[k]; });
    return workspace;
}

// With E and O the spectra of the even and the odd samples, h half the length and w its root of unity:
//
//     paired[k] = E[k] + i O[k]     conj(paired[h - k]) = E[k] - i O[k]
//     bins[k] = E[k] + w^k O[k]     conj(bins[h - k]) = E[k] - w^k O[k]

PairedSpectrum::PairedSpectrum(int64_t length)
    : half_(length / 2), roots_(tabulate(half_ / 2 + 1, [&](int64_t k, const ComplexTable& /*earlier*/) {
          return root_of_unity(k, length);
      })) {}

void PairedSpectrum::unpair(const SampleGroup* paired, SampleGroup* bins) const {
    const SampleGroup first = paired[0];
    stoppable_for(half_ / 2, kCyclesPerSample, [&](int64_t index) {
        const int64_t k = index + 1;
        const SampleGroup mirrored = conjugate(paired[half_ - k]);
        const SampleGroup even = (paired[k] + mirrored) * 0.5;
        const SampleGroup odd = times_i(mirrored - paired[k]) * (roots_[k] * 0.5);
        bins[half_ - k] = conjugate(even - odd);
        bins[k] = even + odd;
    });
    bins[0] = {.real = first.real + first.imaginary, .imaginary = SampleGroup::Lanes{}};
    bins[half_] = {.real = first.real - first.imaginary, .imaginary = SampleGroup::Lanes{}};
}

void PairedSpectrum::pair(SampleGroup* bins) const {
    bins[0] = {bins[0].real + bins[half_].real, bins[half_].real - bins[0].real};
    stoppable_for(half_ / 2, kCyclesPerSample, [&](int64_t index) {
        const int64_t k = index + 1;
        const SampleGroup mirrored = conjugate(bins[half_ - k]);
        const SampleGroup even = bins[k] + mirrored;
        const SampleGroup odd = times_i(mirrored - bins[k]) * roots_[k];
        bins[half_ - k] = conjugate(even - odd);
        bins[k] = even + odd;
    });
}

}  // namespace sardonyx::cpu
