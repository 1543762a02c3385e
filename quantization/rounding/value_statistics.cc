#include "quantization/rounding/value_statistics.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/tensor/tensor_elements.h"

namespace sardonyx::quantization {
namespace {

constexpr int kBinShift = 16;
constexpr double kHighestCode = 255;

/// The end of a bin that is further from zero, but zero for the bins that hold it.
float bin_value(std::uint16_t bin) {
    const float value = std::bit_cast<float>(std::uint32_t{bin} << kBinShift | 0xFFFFU);
    return std::isnormal(value) ? value : 0;
}

ByteCoding coding_for(double low, double high) {
    const double scale = std::max((high - low) / kHighestCode, 1e-20);
    return {static_cast<float>(scale),
            static_cast<std::uint8_t>(std::clamp(std::round(-low / scale), 0.0, kHighestCode))};
}

double squared_error(const std::map<std::uint16_t, double>& histogram, ByteCoding coding) {
    const double low = -coding.zero_point * double{coding.scale};
    const double high = low + kHighestCode * coding.scale;
    const double of_rounding = double{coding.scale} * coding.scale / 12;
    double total = 0;
    for (const auto& [bin, count] : histogram) {
        const double value = bin_value(bin);
        const double clipped = value - std::clamp(value, low, high);
        total += count * (clipped * clipped + std::min(value * value, of_rounding));
    }
    return total;
}

}  // namespace

void ValueStatistics::add(const Tensor& value) {
    const Tensor numbers = as_float32(value);
    const std::span<const float> elements = numbers.values<float>();
    std::vector<size_t> counts(size_t{1} << kBinShift);
    for (const float element : elements) {
        ++counts[std::bit_cast<std::uint32_t>(element) >> kBinShift];
    }
    for (size_t bin = 0; bin < counts.size(); ++bin) {
        if (counts[bin] > 0) {
            histogram_[static_cast<std::uint16_t>(bin)] += static_cast<double>(counts[bin]);
        }
    }
    if (!channel_axis_ || elements.empty()) {
        return;
    }

    const std::span<const std::int64_t> shape = value.shape();
    const auto channels = static_cast<size_t>(*channel_axis_ < 0 ? shape.back() : shape[1]);
    const size_t run = *channel_axis_ < 0 ? 1 : elements.size() / channels / static_cast<size_t>(shape[0]);
    sums_.resize(channels);
    squares_.resize(channels);
    for (size_t start = 0, channel = 0; start < elements.size(); start += run) {
        for (const float element : elements.subspan(start, run)) {
            const double finite = std::isfinite(element) ? element : 0;
            sums_[channel] += finite;
            squares_[channel] += finite * finite;
        }
        channel = channel + 1 < channels ? channel + 1 : 0;
    }
    count_per_channel_ += static_cast<double>(elements.size()) / static_cast<double>(channels);
}

float ValueStatistics::largest_magnitude() const {
    float largest = 0;
    for (const auto& [bin, count] : histogram_) {
        largest = std::max(largest, std::abs(bin_value(bin)));
    }
    return largest;
}

ByteCoding ValueStatistics::best_coding() const {
    double least = 0;
    double greatest = 0;
    for (const auto& [bin, count] : histogram_) {
        least = std::min<double>(least, bin_value(bin));
        greatest = std::max<double>(greatest, bin_value(bin));
    }
    // Each end in turn, from its extreme down to a thirtieth of that.
    constexpr int kSteps = 64;
    constexpr double kStep = 0.948;
    std::array<double, 2> best{least, greatest};
    double best_error = std::numeric_limits<double>::infinity();
    for (const int end : {1, 0, 1}) {
        std::array<double, 2> range = best;
        range[end] = end == 0 ? least : greatest;
        for (int step = 0; step < kSteps; ++step, range[end] *= kStep) {
            if (const double error = squared_error(histogram_, coding_for(range[0], range[1])); error < best_error) {
                best_error = error;
                best = range;
            }
        }
    }
    return coding_for(best[0], best[1]);
}

std::vector<float> ValueStatistics::averaged(const std::vector<double>& totals) const {
    std::vector<float> averages(totals.size());
    std::ranges::transform(totals, averages.begin(), [&](double total) { return total / count_per_channel_; });
    return averages;
}

Tensor as_float32(const Tensor& tensor) {
    Tensor source = aligned(tensor);
    if (tensor.type() == ElementType::kFloat32) {
        return source;
    }
    Tensor wide = Tensor::uninitialized(ElementType::kFloat32, tensor.shape());
    std::copy_n(static_cast<const Eigen::half*>(source.data()), tensor.element_count(),
                wide.mutable_values<float>().begin());
    return wide;
}

}  // namespace sardonyx::quantization
