#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "core/threading/thread_pool.h"
#include "kernels/common/fourier_task.h"
#include "kernels/cpu/signal/fft.h"

namespace sardonyx::cpu {

/// Transforms each signal of a batch of floats or doubles. From the window's product on it computes in double, because
/// vocoders take the phase of bins that are far below the rounding of a float, which would make them exactly zero.
template <typename T>
class FourierTransform {
public:
    FourierTransform(const FourierTask& task, int threads);

    [[nodiscard]] size_t scratch_size() const;

    /// `window` is null, or has a weight for each input sample.
    void run(const T* input, const T* window, T* output, std::byte* scratch, ThreadPool& pool) const;

private:
    using Offsets = std::array<int64_t, SampleGroup::kSignals>;

    [[nodiscard]] int64_t workspace_length() const;
    [[nodiscard]] Offsets offsets_of(int64_t group, const SignalLayout& layout) const;
    void load(const T* input, const T* window, const Offsets& offsets, SampleGroup* samples) const;
    void store(const SampleGroup* bins, const Offsets& offsets, T* output) const;

    FourierTask task_;
    std::optional<PairedSpectrum> paired_;  // For real samples of even length.
    Fft fft_;
    int64_t signals_;
    int64_t groups_;
    int64_t workers_;
};

}  // namespace sardonyx::cpu
