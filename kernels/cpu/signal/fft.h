#pragma once

#include <complex>
#include <vector>

#include "core/shape.h"

namespace sardonyx::cpu {

/// One complex sample from each of several signals, which are transformed together in a vector register.
template <typename T>
struct SampleGroup {
    static constexpr int64_t kSignals = 16 / sizeof(T);
    using Lanes [[gnu::vector_size(16)]] = T;

    Lanes real;
    Lanes imaginary;
};

/// The forward Fourier transform of one length, in O(n log n) for every length.
///
/// Eigen's is quadratic for a prime length, and fills caches and buffers as it runs. This one is immutable once made.
/// It takes Stockham's passes for lengths with small factors, and Bluestein's convolution for the rest.
template <typename T>
class Fft {
public:
    using Group = SampleGroup<T>;

    explicit Fft(int64_t length);

    /// The groups that `transform` works in.
    [[nodiscard]] int64_t workspace_length() const { return 2 * std::ssize(roots_); }

    /// The samples are at the start of the workspace. Returns where in it the spectrum is.
    const Group* transform(Group* workspace) const;

private:
    /// Transforms `roots_.size()` groups. Returns `samples` or `spare`, whichever ends up with the result.
    Group* run_passes(Group* samples, Group* spare) const;

    std::vector<std::complex<T>> roots_;
    std::vector<int> radices_;

    // Empty unless the transform is a convolution.
    std::vector<std::complex<T>> chirp_;
    std::vector<std::complex<T>> filter_spectrum_;
};

}  // namespace sardonyx::cpu
