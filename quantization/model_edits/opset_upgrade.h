#pragma once

#include <map>
#include <string>

#include "graph/graph.h"
#include "graph/onnx/saving/model_encoding.h"

// A scale for each channel came with opset 13, so an older model is rewritten in that one.

namespace sardonyx::quantization {

bool needs_newer_opset(const EncodedModel& model);

/// `facts` are those of the main graph's values. Throws for a model from before opset 7.
EncodedModel with_newer_opset(const EncodedModel& model, const std::map<std::string, Facts>& facts);

}  // namespace sardonyx::quantization
