#include "kernels/cpu/signal/fft.h"

#include <algorithm>
#include <array>
#include <numbers>

namespace sardonyx::cpu {
namespace {

constexpr std::array kRadices{4, 2, 3, 5, 7};

template <typename T>
SampleGroup<T> operator+(const SampleGroup<T>& left, const SampleGroup<T>& right) {
    return {left.real + right.real, left.imaginary + right.imaginary};
}

template <typename T>
SampleGroup<T> operator-(const SampleGroup<T>& left, const SampleGroup<T>& right) {
    return {left.real - right.real, left.imaginary - right.imaginary};
}

template <typename T>
SampleGroup<T> operator*(const SampleGroup<T>& group, T factor) {
    return {group.real * factor, group.imaginary * factor};
}

template <typename T>
SampleGroup<T> operator*(const SampleGroup<T>& group, const std::complex<T>& factor) {
    return {group.real * factor.real() - group.imaginary * factor.imag(),
            group.real * factor.imag() + group.imaginary * factor.real()};
}

template <typename T>
SampleGroup<T> times_i(const SampleGroup<T>& group) {
    return {-group.imaginary, group.real};
}

template <typename T>
SampleGroup<T> conjugate(const SampleGroup<T>& group) {
    return {group.real, -group.imaginary};
}

/// exp(-2 pi i numerator / denominator)
template <typename T>
std::complex<T> root_of_unity(int64_t numerator, int64_t denominator) {
    const double turns = static_cast<double>(numerator) / static_cast<double>(denominator);
    return std::complex<T>(std::polar(1.0, -2 * std::numbers::pi * turns));
}

/// The transform of a few samples, given the roots of unity of that order.
template <typename T, size_t kRadix>
[[gnu::always_inline]] inline std::array<SampleGroup<T>, kRadix> butterfly(
    const std::array<SampleGroup<T>, kRadix>& x, const std::array<std::complex<T>, kRadix>& roots) {
    using Group = SampleGroup<T>;
    if constexpr (kRadix == 2) {
        return {x[0] + x[1], x[0] - x[1]};
    } else if constexpr (kRadix == 4) {
        const Group even_sum = x[0] + x[2];
        const Group even_difference = x[0] - x[2];
        const Group odd_sum = x[1] + x[3];
        const Group odd_difference = times_i(x[1] - x[3]);
        return {even_sum + odd_sum, even_difference - odd_difference, even_sum - odd_sum,
                even_difference + odd_difference};
    } else {
        // Samples j and -j meet conjugate roots, and so do bins k and -k.
        std::array<Group, kRadix> bins;
        bins[0] = x[0];
        for (size_t k = 1; k <= kRadix / 2; ++k) {
            bins[0] = bins[0] + (x[k] + x[kRadix - k]);
            Group cosines = x[0];
            Group sines{};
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
template <size_t kRadix, typename T>
void split_transforms(const std::vector<std::complex<T>>& roots, int64_t interleaved, const SampleGroup<T>* source,
                      SampleGroup<T>* destination) {
    const size_t part = roots.size() / kRadix;
    std::array<std::complex<T>, kRadix> butterfly_roots;
    for (size_t k = 0; k < kRadix; ++k) {
        butterfly_roots[k] = roots[k * part];
    }
    for (size_t first = 0; first < part; first += interleaved) {
        std::array<std::complex<T>, kRadix> twiddles;
        for (size_t k = 1; k < kRadix; ++k) {
            twiddles[k] = roots[k * first];
        }
        for (int64_t transform = 0; transform < interleaved; ++transform) {
            std::array<SampleGroup<T>, kRadix> samples;
            for (size_t k = 0; k < kRadix; ++k) {
                samples[k] = source[first + transform + k * part];
            }
            const std::array<SampleGroup<T>, kRadix> bins = butterfly(samples, butterfly_roots);
            SampleGroup<T>* output = destination + kRadix * first + transform;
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

template <typename T>
Fft<T>::Fft(int64_t length) {
    int64_t pass_length = length;
    if (divide_out_radices(length, radices_) != 1) {
        // exp(-pi i k^2 / length), with the square kept small so that the angle stays exact.
        chirp_.resize(length);
        for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
            chirp_[k] = root_of_unity<T>(square, 2 * length);
        }
        pass_length = quick_length(2 * length - 1);
        radices_.clear();
        divide_out_radices(pass_length, radices_);
    }
    roots_.resize(pass_length);
    for (int64_t k = 0; k < pass_length; ++k) {
        roots_[k] = 2 * k <= pass_length ? root_of_unity<T>(k, pass_length) : std::conj(roots_[pass_length - k]);
    }
    if (chirp_.empty()) {
        return;
    }

    std::vector<Group> filter(workspace_length());
    for (int64_t k = 0; k < length; ++k) {
        filter[k].real[0] = chirp_[k].real();
        filter[k].imaginary[0] = -chirp_[k].imag();
        filter[(pass_length - k) % pass_length] = filter[k];
    }
    const Group* spectrum = run_passes(filter.data(), filter.data() + pass_length);
    filter_spectrum_.resize(pass_length);
    for (int64_t k = 0; k < pass_length; ++k) {
        filter_spectrum_[k] =
            std::complex<T>(spectrum[k].real[0], spectrum[k].imaginary[0]) / static_cast<T>(pass_length);
    }
}

template <typename T>
auto Fft<T>::run_passes(Group* samples, Group* spare) const -> Group* {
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

template <typename T>
auto Fft<T>::transform(Group* workspace) const -> const Group* {
    Group* const second_half = workspace + roots_.size();
    if (chirp_.empty()) {
        return run_passes(workspace, second_half);
    }
    for (size_t k = 0; k < chirp_.size(); ++k) {
        workspace[k] = workspace[k] * chirp_[k];
    }
    std::fill(workspace + chirp_.size(), second_half, Group{});

    // The way back is the forward transform between two conjugations.
    const Group* spectrum = run_passes(workspace, second_half);
    for (size_t k = 0; k < roots_.size(); ++k) {
        workspace[k] = conjugate(spectrum[k] * filter_spectrum_[k]);
    }
    const Group* convolved = run_passes(workspace, second_half);
    for (size_t k = 0; k < chirp_.size(); ++k) {
        workspace[k] = conjugate(convolved[k]) * chirp_[k];
    }
    return workspace;
}

template class Fft<float>;
template class Fft<double>;

}  // namespace sardonyx::cpu
