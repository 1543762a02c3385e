#pragma once

#include <map>

#include "quantization/layers.h"
#include "quantization/rounding/code_store.h"

namespace sardonyx::quantization {

struct LayerForm {
    const Layer* layer;
    Form form;
};

using FormsByNode = std::map<const proto::Node*, LayerForm>;

/// Every form must be an integer one or the original.
EncodedModel rewrite_to_integers(const SourceModel& source, const FormsByNode& forms, CodeStore& store);

/// Rounds each weight once, for any number of rewrites.
using Float16Weights = std::map<std::string, std::optional<Tensor>>;

/// Float16 starts at the layers that have that form, and spreads through the nodes that can safely follow them.
EncodedModel rewrite_to_float16(const SourceModel& source, const FormsByNode& forms, const ValueTypes& types,
                                const Calibration& calibration, Float16Weights& weights);

}  // namespace sardonyx::quantization
