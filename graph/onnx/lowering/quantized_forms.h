#pragma once

#include "graph/onnx/lowering/lowering.h"

// What the lowerings of quantised operators share.

namespace sardonyx {

/// The type that an attribute names. Zero, like an absent attribute, asks for the default.
ElementType requested_type(const SourceNode& node, std::string_view name, ElementType fallback);

/// The zero point itself, or if it is omitted a scalar zero of the codes' type.
Edge* zero_point_or_zero(Edge* zero_point, ElementType code_type, Builder& builder);

/// To and from float32. A null zero point is zero.
Edge* add_dequantization(Edge* codes, Edge* scale, Edge* zero_point, Builder& builder);
Edge* add_quantization(Edge* numbers, Edge* scale, Edge* zero_point, ElementType code_type, Builder& builder);

/// Views of a tensor with a batch axis, channels and some spatial axes.
Edge* channels_to_front(Edge* channels_last, size_t rank, Builder& builder);
Edge* channels_to_back(Edge* channels_first, size_t rank, Builder& builder);

}  // namespace sardonyx
