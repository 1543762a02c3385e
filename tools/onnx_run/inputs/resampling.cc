#include "tools/onnx_run/inputs/resampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onnx_run {

Resampler::Resampler(Image image, std::int64_t height, std::int64_t width, bool center_crop)
    : image_(std::move(image)), blended_(image_.width() * image_.channels()), result_(width * image_.channels()) {
    const auto kept = [&](std::int64_t size, std::int64_t in_proportion) {
        return center_crop ? std::clamp<std::int64_t>(in_proportion, 1, size) : size;
    };
    rows_ = plan_axis(image_.height(), kept(image_.height(), image_.width() * height / width), height);
    columns_ = plan_axis(image_.width(), kept(image_.width(), image_.height() * width / height), width);
}

std::vector<Resampler::Taps> Resampler::plan_axis(std::int64_t source_size, std::int64_t kept_size, std::int64_t size) {
    const double scale = static_cast<double>(kept_size) / static_cast<double>(size);
    const double radius = std::max(scale, 1.0);
    std::vector<Taps> plan;
    plan.reserve(size);
    for (std::int64_t index = 0; index < size; ++index) {
        const double center = (static_cast<double>(index) + 0.5) * scale - 0.5;
        // No tap has the weight zero, through which a NaN would spread.
        const auto first = std::max<std::int64_t>(std::lround(std::floor(center - radius)) + 1, 0);
        const auto end = std::min<std::int64_t>(std::lround(std::ceil(center + radius)), kept_size);
        std::vector<double> weights;
        for (std::int64_t source = first; source < end; ++source) {
            weights.push_back(radius - std::abs(static_cast<double>(source) - center));
        }
        const double total = std::reduce(weights.begin(), weights.end());
        std::ranges::transform(weights, weights.begin(), [&](double weight) { return weight / total; });
        plan.push_back({first + (source_size - kept_size) / 2, std::move(weights)});
    }
    return plan;
}

std::span<const double> Resampler::row(std::int64_t index) {
    std::ranges::fill(blended_, 0);
    image_.visit([&](auto samples) {
        const auto* source = &samples[rows_[index].first * blended_.size()];
        for (const double weight : rows_[index].weights) {
            for (double& sum : blended_) {
                sum += weight * *source++;
            }
        }
    });
    const std::int64_t channels = image_.channels();
    auto target = result_.begin();
    for (const Taps& taps : columns_) {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
            double sum = 0;
            for (std::int64_t tap = 0; tap < std::ssize(taps.weights); ++tap) {
                sum += taps.weights[tap] * blended_[(taps.first + tap) * channels + channel];
            }
            *target++ = sum;
        }
    }
    return result_;
}

}  // namespace onnx_run
