#include "kernels/cpu/norm/channel_normalization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/threading/checkpoint.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

void standardize(const float* input, float* output, int64_t count, float epsilon) {
    vector_kernels().normalize(
        {.input = input, .output = output, .count = count, .epsilon = epsilon, .subtract_mean = true});
}

void standardize(const double* input, double* output, int64_t count, float epsilon) {
    const double mean = std::accumulate(input, input + count, 0.0) / static_cast<double>(count);
    const double squares =
        std::accumulate(input, input + count, 0.0, [=](double sum, double x) { return sum + (x - mean) * (x - mean); });
    const double factor = 1 / std::sqrt(squares / static_cast<double>(count) + epsilon);
    std::transform(input, input + count, output, [=](double x) { return (x - mean) * factor; });
}

template <typename T>
void normalize_groups(const GroupNormalization& layer, const T* input, const T* gains, const T* shifts, T* output,
                      ThreadPool& pool) {
    // In cycles: adding up the lanes, a square root and a division, each of which waits for the one before.
    constexpr int64_t kCostOfAGroup = 60;
    const int64_t group_count = layer.tensor.shape[0] * layer.groups;
    const int64_t length = layer.tensor.element_count() / group_count;
    const int64_t gains_per_group = layer.per_group ? 1 : layer.tensor.shape[1] / layer.groups;
    const int64_t run_length = length / gains_per_group;
    pool.parallel_for(group_count, kCostOfAGroup + length, [&](WorkRange range) {
        for (int64_t group = range.begin; group < range.end; ++group) {
            T* run = output + group * length;
            standardize(input + group * length, run, length, layer.epsilon);
            const int64_t first = group % layer.groups * gains_per_group;
            for (int64_t index = first; index < first + gains_per_group; ++index) {
                run = std::transform(run, run + run_length, run,
                                     [gain = gains[index], shift = shifts[index]](T x) { return x * gain + shift; });
            }
        }
    });
}

template <typename T>
void normalize_pixel(const ResponseNormalization& layer, const T* input, T* output, int64_t channels) {
    std::fill_n(output, channels, T{0});
    CheckpointCounter counter;
    const int64_t last_shift = std::min(layer.window / 2, channels);
    for (int64_t shift = -std::min((layer.window - 1) / 2, channels); shift <= last_shift; ++shift) {
        const int64_t end = std::min(channels, channels - shift);
        for (int64_t channel = std::max<int64_t>(0, -shift); channel < end; ++channel) {
            output[channel] += input[channel + shift] * input[channel + shift];
        }
        counter.add(channels);
    }
    const T scale = layer.alpha / static_cast<T>(layer.window);
    const T bias = layer.bias;
    const auto divide_by = [&](auto power) {
        for (int64_t channel = 0; channel < channels; ++channel) {
            output[channel] = input[channel] / power(bias + scale * output[channel]);
        }
    };
    if (layer.beta == 0.75F) {
        // Nearly every model has this exponent, and square roots vectorise.
        divide_by([](T base) { return std::sqrt(base) * std::sqrt(std::sqrt(base)); });
    } else {
        divide_by([exponent = T{layer.beta}](T base) { return std::pow(base, exponent); });
    }
}

/// Calls `visit` with a zero of the tensor's type.
template <typename Visitor>
void visit_wide_float(const Geometry& tensor, const Visitor& visit) {
    return tensor.type == ElementType::kFloat32 ? visit(0.0F) : visit(0.0);
}

}  // namespace

void GroupNormalization::run(const void* input, const void* gains, const void* shifts, void* output,
                             ThreadPool& pool) const {
    visit_wide_float(tensor, [&]<typename T>(T) {
        normalize_groups(*this, static_cast<const T*>(input), static_cast<const T*>(gains),
                         static_cast<const T*>(shifts), static_cast<T*>(output), pool);
    });
}

void ResponseNormalization::run(const Geometry& tensor, const void* input, void* output, ThreadPool& pool) const {
    constexpr int64_t kCostOfAnElement = 8;
    const int64_t channels = tensor.shape[1];
    visit_wide_float(tensor, [&]<typename T>(T) {
        pool.parallel_for(tensor.element_count() / channels,
                          (kCostOfAnElement + std::min(window, channels) / 4) * channels, [&](WorkRange range) {
                              for (int64_t offset = range.begin * channels; offset < range.end * channels;
                                   offset += channels) {
                                  normalize_pixel(*this, static_cast<const T*>(input) + offset,
                                                  static_cast<T*>(output) + offset, channels);
                              }
                          });
    });
}

}  // namespace sardonyx::cpu
