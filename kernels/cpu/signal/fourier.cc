#include "kernels/cpu/signal/fourier.h"

#include <algorithm>
#include <array>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"

// An inverse is the forward transform between two conjugations, which happen as the samples are loaded and stored.

namespace sardonyx::cpu {

template <typename T>
FourierTransform<T>::FourierTransform(const FourierTask& task, int threads)
    : task_(task),
      fft_(task.length),
      signals_(task.rows * task.columns),
      groups_(ceil_divide(signals_, Group::kSignals)),
      workers_(std::min<int64_t>(threads, groups_)) {}

template <typename T>
size_t FourierTransform<T>::scratch_size() const {
    return checked_multiply<size_t>(fft_.workspace_length(), workers_ * sizeof(Group));
}

template <typename T>
int64_t FourierTransform<T>::offset_of(int64_t signal, const SignalLayout& layout) const {
    return signal / task_.columns * layout.row_stride + signal % task_.columns * layout.column_stride;
}

template <typename T>
void FourierTransform<T>::load(const T* input, const T* window, int64_t first_signal, Group* samples) const {
    const SignalLayout layout = task_.input;
    const int64_t length = task_.length;
    const bool is_half = task_.inverse && !task_.output.is_complex;
    const int64_t count = std::min(layout.samples, is_half ? length / 2 + 1 : length);

    // Lanes beyond the last signal repeat it.
    std::array<int64_t, Group::kSignals> offsets;
    for (int64_t lane = 0; lane < Group::kSignals; ++lane) {
        offsets[lane] = offset_of(std::min(first_signal + lane, signals_ - 1), layout);
    }
    for (int64_t index = 0; index < count; ++index) {
        const T* sample = input + index * layout.sample_stride;
        Group group{};
        for (int64_t lane = 0; lane < Group::kSignals; ++lane) {
            group.real[lane] = sample[offsets[lane]];
            group.imaginary[lane] = layout.is_complex ? sample[offsets[lane] + 1] : 0;
        }
        const T weight = window != nullptr ? window[index] : 1;
        samples[index] = {group.real * weight, group.imaginary * (task_.inverse ? -weight : weight)};
    }
    std::fill(samples + count, samples + length, Group{});
    for (int64_t index = 1; is_half && 2 * index < length; ++index) {
        samples[length - index] = {samples[index].real, -samples[index].imaginary};
    }
}

template <typename T>
void FourierTransform<T>::store(const Group* bins, int64_t first_signal, T* output) const {
    const SignalLayout layout = task_.output;
    const T real_scale = task_.inverse ? 1 / static_cast<T>(task_.length) : 1;
    const T imaginary_scale = task_.inverse ? -real_scale : 1;
    for (int64_t lane = 0; lane < std::min(Group::kSignals, signals_ - first_signal); ++lane) {
        T* signal = output + offset_of(first_signal + lane, layout);
        for (int64_t index = 0; index < layout.samples; ++index) {
            signal[index * layout.sample_stride] = bins[index].real[lane] * real_scale;
            if (layout.is_complex) {
                signal[index * layout.sample_stride + 1] = bins[index].imaginary[lane] * imaginary_scale;
            }
        }
    }
}

template <typename T>
void FourierTransform<T>::run(const T* input, const T* window, T* output, std::byte* scratch, ThreadPool& pool) const {
    // Each worker has a fixed share, so that one long signal needs one workspace however many threads there are.
    constexpr int64_t kCyclesPerGroup = 10;
    const int64_t share = ceil_divide(groups_, workers_);
    pool.parallel_for(workers_, share * fft_.workspace_length() * kCyclesPerGroup, [&](WorkRange workers) {
        Group* workspace = reinterpret_cast<Group*>(scratch) + workers.begin * fft_.workspace_length();
        for (int64_t group = workers.begin * share; group < std::min(workers.end * share, groups_); ++group) {
            load(input, window, group * Group::kSignals, workspace);
            store(fft_.transform(workspace), group * Group::kSignals, output);
        }
    });
}

template class FourierTransform<float>;
template class FourierTransform<double>;

}  // namespace sardonyx::cpu
