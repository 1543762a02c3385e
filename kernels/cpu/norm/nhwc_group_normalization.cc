#include "kernels/cpu/norm/nhwc_group_normalization.h"

#include <algorithm>
#include <cmath>

#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// A block is read twice, and should stay in the first-level cache meanwhile.
constexpr int64_t kBlockElements = 8192;
constexpr int64_t kLeastBlockPixels = 32;

}  // namespace

NhwcGroupNormalization::NhwcGroupNormalization(const GroupNormalization& layer)
    : layer_(layer),
      images_(layer.tensor.shape[0]),
      channels_(layer.tensor.shape[1]),
      pixels_(element_count(layer.tensor.shape.from(2))),
      block_pixels_(std::max(kBlockElements / channels_, kLeastBlockPixels)),
      blocks_per_image_(ceil_divide(pixels_, block_pixels_)) {}

size_t NhwcGroupNormalization::scratch_size() const {
    return images_ * (2 * blocks_per_image_ + 3) * channels_ * sizeof(float);
}

NhwcGroupNormalization::PixelBlock NhwcGroupNormalization::block_at(int64_t index) const {
    const int64_t first = index % blocks_per_image_ * block_pixels_;
    return {(index / blocks_per_image_ * pixels_ + first) * channels_, std::min(block_pixels_, pixels_ - first)};
}

void NhwcGroupNormalization::measure(const float* input, PixelBlock block, float* statistics) const {
    const int64_t channels = channels_;
    float* __restrict const means = statistics;
    float* __restrict const squares = statistics + channels;
    const float* const end = input + block.offset + block.pixels * channels;
    std::fill_n(statistics, 2 * channels, 0.0F);
    for (const float* pixel = input + block.offset; pixel != end; pixel += channels) {
        for (int64_t channel = 0; channel < channels; ++channel) {
            means[channel] += pixel[channel];
        }
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
        means[channel] /= static_cast<float>(block.pixels);
    }
    for (const float* pixel = input + block.offset; pixel != end; pixel += channels) {
        for (int64_t channel = 0; channel < channels; ++channel) {
            const float deviation = pixel[channel] - means[channel];
            squares[channel] += deviation * deviation;
        }
    }
}

void NhwcGroupNormalization::merge(const float* statistics, int64_t group, float* merged) const {
    const int64_t width = channels_ / layer_.groups;
    const auto mean_of = [&](const auto& term) {
        double total = 0;
        for (int64_t block = 0; block < blocks_per_image_; ++block) {
            const float* const means = statistics + 2 * block * channels_ + group * width;
            const auto pixels = static_cast<double>(std::min(block_pixels_, pixels_ - block * block_pixels_));
            for (int64_t channel = 0; channel < width; ++channel) {
                total += term(pixels, means[channel], means[channels_ + channel]);
            }
        }
        return total / static_cast<double>(pixels_ * width);
    };
    const double mean = mean_of([](double pixels, double own_mean, double /*squares*/) { return pixels * own_mean; });
    const double variance = mean_of([&](double pixels, double own_mean, double squares) {
        return squares + pixels * (own_mean - mean) * (own_mean - mean);
    });
    std::fill_n(merged + group * width, width, static_cast<float>(mean));
    std::fill_n(merged + channels_ + group * width, width,
                static_cast<float>(1 / std::sqrt(variance + layer_.epsilon)));
}

void NhwcGroupNormalization::run(const float* input, const float* gains, const float* shifts, float* output,
                                 std::byte* scratch, ThreadPool& pool) const {
    const int64_t channels = channels_;
    const int64_t width = channels / layer_.groups;
    const int64_t blocks = images_ * blocks_per_image_;
    auto* const statistics = reinterpret_cast<float*>(scratch);
    pool.parallel_for(blocks, block_pixels_ * channels, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            measure(input, block_at(index), statistics + 2 * index * channels);
        }
    });

    // For each image, a row each of means, factors and shifts.
    const auto terms_of = [&](int64_t image) { return statistics + (2 * blocks + 3 * image) * channels; };
    pool.parallel_for(images_ * layer_.groups, 10 * blocks_per_image_ * width, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t image = index / layer_.groups;
            const int64_t group = index % layer_.groups;
            float* const terms = terms_of(image);
            merge(statistics + 2 * image * blocks_per_image_ * channels, group, terms);
            for (int64_t channel = group * width; channel < (group + 1) * width; ++channel) {
                terms[channels + channel] *= gains[layer_.per_group ? group : channel];
                terms[2 * channels + channel] = shifts[layer_.per_group ? group : channel];
            }
        }
    });

    pool.parallel_for(blocks, block_pixels_ * channels / 2, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const float* __restrict const terms = terms_of(index / blocks_per_image_);
            const PixelBlock block = block_at(index);
            for (int64_t first = block.offset; first < block.offset + block.pixels * channels; first += channels) {
                for (int64_t channel = 0; channel < channels; ++channel) {
                    const float centered = input[first + channel] - terms[channel];
                    output[first + channel] = centered * terms[channels + channel] + terms[2 * channels + channel];
                }
            }
        }
    });
}

}  // namespace sardonyx::cpu
