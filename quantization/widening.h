#pragma once

#include <functional>
#include <span>

#include "quantization/layers.h"
#include "quantization/trials/judge.h"

// Choosing the layers that stay in a wider form.

namespace sardonyx::quantization {

/// Gives 8 bits to the int4 layers that lose most for their size, up to a fixed share of the weights.
Choice widen_sensitive_layers(std::span<const Layer> layers, const std::function<double(const Layer&)>& squared_error);

using Measure = std::function<double(const Choice& choice, size_t most_samples)>;

/// Widens few layers, and the cheapest that help, until the error is within the limit. Throws if that takes them all.
Choice widen_to_fit(std::span<const Layer> layers, double max_error, const Measure& measure, const Progress& progress);

}  // namespace sardonyx::quantization
