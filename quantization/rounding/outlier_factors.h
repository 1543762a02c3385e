#pragma once

#include <vector>

#include "quantization/layers.h"

namespace sardonyx::quantization {

/// A normalisation's scale and bias make some positions of its result far larger than others, and those would take up
/// most of the data's one range. So the data is divided by these factors, and the product's weights are multiplied.
///
/// Empty if the layer does not read a normalisation, or if no position stands out.
std::vector<float> outlier_factors(const Layer& product, const SourceModel& source);

}  // namespace sardonyx::quantization
