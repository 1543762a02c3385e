#pragma once

#include <complex>
#include <vector>

#include "core/memory/counted_vector.h"
#include "core/tensor/shape.h"

namespace sardonyx::cpu {

/// One complex sample from each of several signals, which are transformed together in a vector register.
struct SampleGroup {
    static constexpr int64_t kSignals = 2;
    using Lanes [[gnu::vector_size(kSignals * sizeof(double))]] = double;

    Lanes real;
    Lanes imaginary;
};

using ComplexTable = CountedVector<std::complex<double>>;

/// The forward Fourier transform of one length, in O(n log n) for every length.
///
/// Eigen's is quadratic for a prime length, and fills caches and buffers as it runs. This one is immutable once made.
/// It takes Stockham's passes for lengths with small factors, and Bluestein's convolution for the rest.
class Fft {
public:
    explicit Fft(int64_t length);

    /// The groups that `transform` works in.
    [[nodiscard]] int64_t workspace_length() const { return 2 * std::ssize(roots_); }

    /// The samples are at the start of the workspace. Returns where in it the spectrum is.
    const SampleGroup* transform(SampleGroup* workspace) const;

private:
    /// Transforms `roots_.size()` groups. Returns `samples` or `spare`, whichever ends up with the result.
    SampleGroup* run_passes(SampleGroup* samples, SampleGroup* spare) const;

    ComplexTable roots_;
    std::vector<int> radices_;

    // Empty unless the transform is a convolution.
    ComplexTable chirp_;
    ComplexTable filter_spectrum_;
};

/// A real signal of even length is transformed as a complex one of half that, whose real parts are its even samples and
/// whose imaginary parts are its odd ones. This goes between the spectra of the two.
class PairedSpectrum {
public:
    explicit PairedSpectrum(int64_t length);

    /// Writes the bins from 0 to half the length. `bins` may be `paired`, or end where it begins.
    void unpair(const SampleGroup* paired, SampleGroup* bins) const;

    /// The way back, in place, for conjugated bins. The result is conjugated too, and twice as large.
    void pair(SampleGroup* bins) const;

private:
    int64_t half_;
    ComplexTable roots_;
};

}  // namespace sardonyx::cpu
