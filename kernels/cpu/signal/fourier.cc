#include "kernels/cpu/signal/fourier.h"

#include <algorithm>
#include <array>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"

// An inverse is the forward transform between two conjugations, which happen as the samples are loaded and stored.

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerGroup = 10;

std::optional<PairedSpectrum> pairing_for(const FourierTask& task) {
    const bool has_real_samples = !(task.inverse ? task.output : task.input).is_complex;
    return has_real_samples && task.length % 2 == 0 ? std::make_optional<PairedSpectrum>(task.length) : std::nullopt;
}

}  // namespace

template <typename T>
FourierTransform<T>::FourierTransform(const FourierTask& task, int threads)
    : task_(task),
      paired_(pairing_for(task)),
      fft_(paired_ ? task.length / 2 : task.length),
      signals_(task.rows * task.columns),
      groups_(ceil_divide(signals_, SampleGroup::kSignals)),
      workers_(std::min<int64_t>(threads, groups_)) {}

template <typename T>
int64_t FourierTransform<T>::workspace_length() const {
    // Whole cache lines, so that workers share none.
    return round_up<int64_t>(fft_.workspace_length(), kAlignment / sizeof(SampleGroup));
}

template <typename T>
size_t FourierTransform<T>::scratch_size() const {
    return checked_multiply<size_t>(workspace_length(), workers_ * sizeof(SampleGroup));
}

/// Lanes beyond the last signal repeat it.
template <typename T>
auto FourierTransform<T>::offsets_of(int64_t group, const SignalLayout& layout) const -> Offsets {
    Offsets offsets;
    for (int64_t lane = 0; lane < SampleGroup::kSignals; ++lane) {
        const int64_t signal = std::min(group * SampleGroup::kSignals + lane, signals_ - 1);
        offsets[lane] = signal / task_.columns * layout.row_stride + signal % task_.columns * layout.column_stride;
    }
    return offsets;
}

template <typename T>
void FourierTransform<T>::load(const T* input, const T* window, const Offsets& offsets, SampleGroup* samples) const {
    const SignalLayout layout = task_.input;
    const int64_t length = task_.length;
    const auto read = [=](int64_t index, int64_t part) {
        if (index >= layout.samples) {
            return SampleGroup::Lanes{};
        }
        const T* sample = input + index * layout.sample_stride + part;
        const double weight = window != nullptr ? window[index] : 1;
        return SampleGroup::Lanes{sample[offsets[0]], sample[offsets[1]]} * weight;
    };
    if (paired_ && !task_.inverse) {
        stoppable_for(length / 2, kCyclesPerGroup,
                      [=](int64_t index) { samples[index] = {read(2 * index, 0), read(2 * index + 1, 0)}; });
        return;
    }
    const bool is_half = task_.inverse && !task_.output.is_complex;
    const double sign = task_.inverse ? -1 : 1;
    stoppable_for(is_half ? length / 2 + 1 : length, kCyclesPerGroup, [=](int64_t index) {
        samples[index] = {read(index, 0), layout.is_complex ? read(index, 1) * sign : SampleGroup::Lanes{}};
    });
    if (paired_) {
        paired_->pair(samples);
    } else if (is_half) {
        stoppable_for(length / 2, kCyclesPerGroup, [=](int64_t index) {
            samples[length - index - 1] = {samples[index + 1].real, -samples[index + 1].imaginary};
        });
    }
}

template <typename T>
void FourierTransform<T>::store(const SampleGroup* bins, const Offsets& offsets, T* output) const {
    const SignalLayout layout = task_.output;
    const int64_t length = task_.length;
    const auto write = [=](int64_t index, int64_t part, SampleGroup::Lanes values) {
        T* sample = output + index * layout.sample_stride + part;
        sample[offsets[1]] = static_cast<T>(values[1]);
        sample[offsets[0]] = static_cast<T>(values[0]);
    };
    const double real_scale = task_.inverse ? 1 / static_cast<double>(length) : 1;
    const double imaginary_scale = task_.inverse ? -real_scale : 1;
    if (paired_ && task_.inverse) {
        stoppable_for(length / 2, kCyclesPerGroup, [=](int64_t index) {
            write(2 * index, 0, bins[index].real * real_scale);
            write(2 * index + 1, 0, bins[index].imaginary * imaginary_scale);
        });
        return;
    }
    // The upper bins of a real signal mirror the lower.
    const int64_t computed = paired_ ? std::min(length / 2 + 1, layout.samples) : layout.samples;
    stoppable_for(computed, kCyclesPerGroup, [=](int64_t index) {
        write(index, 0, bins[index].real * real_scale);
        if (layout.is_complex) {
            write(index, 1, bins[index].imaginary * imaginary_scale);
        }
    });
    stoppable_for(layout.samples - computed, kCyclesPerGroup, [=](int64_t index) {
        write(length - index - 1, 0, bins[index + 1].real);
        write(length - index - 1, 1, -bins[index + 1].imaginary);
    });
}

template <typename T>
void FourierTransform<T>::run(const T* input, const T* window, T* output, std::byte* scratch, ThreadPool& pool) const {
    // Each worker has a fixed share, so that one long signal needs one workspace however many threads there are.
    const int64_t share = ceil_divide(groups_, workers_);
    const int64_t group_cost = workspace_length() * kCyclesPerGroup;
    pool.parallel_for(workers_, share * group_cost, [&](WorkRange workers) {
        SampleGroup* workspace = reinterpret_cast<SampleGroup*>(scratch) + workers.begin * workspace_length();
        CheckpointCounter counter;
        for (int64_t group = workers.begin * share; group < std::min(workers.end * share, groups_); ++group) {
            load(input, window, offsets_of(group, task_.input), workspace);
            const SampleGroup* bins = fft_.transform(workspace);
            if (paired_ && !task_.inverse) {
                paired_->unpair(bins, workspace);
                bins = workspace;
            }
            store(bins, offsets_of(group, task_.output), output);
            counter.add(group_cost);
        }
    });
}

template class FourierTransform<float>;
template class FourierTransform<double>;

}  // namespace sardonyx::cpu
