#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/tensor.h"

namespace sardonyx::quantization {

/// How uint8 codes stand for numbers.
struct ByteCoding {
    float scale = 1;
    std::uint8_t zero_point = 0;
};

/// What the samples show of one value inside the model.
class ValueStatistics {
public:
    /// The axis that a layer sums over: 1 for a convolution, and -1 for a product.
    explicit ValueStatistics(std::optional<int> channel_axis = std::nullopt) : channel_axis_(channel_axis) {}

    /// Takes float32 or float16.
    void add(const Tensor& value);

    /// Of the finite elements.
    [[nodiscard]] float largest_magnitude() const;

    /// The one with the least squared error, which clips rare large elements if that pays.
    [[nodiscard]] ByteCoding best_coding() const;

    // For each channel. They are empty without an axis.
    [[nodiscard]] std::vector<float> means() const { return averaged(sums_); }
    [[nodiscard]] std::vector<float> mean_squares() const { return averaged(squares_); }

private:
    [[nodiscard]] std::vector<float> averaged(const std::vector<double>& totals) const;

    std::optional<int> channel_axis_;

    /// How many elements have each bfloat16 as their upper bits. That fits any range in one pass, to within 1%.
    std::map<std::uint16_t, double> histogram_;

    std::vector<double> sums_;
    std::vector<double> squares_;
    double count_per_channel_ = 0;
};

using Calibration = std::map<std::string, ValueStatistics>;

/// The elements of a tensor of float32, which are not copied, or of float16.
Tensor as_float32(const Tensor& tensor);

}  // namespace sardonyx::quantization
