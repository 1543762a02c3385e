#pragma once

#include "graph/builder.h"

// Small groups of nodes that several lowerings need. They work whether or not ranks are known at load.

namespace sardonyx {

/// Floats of less than 32 bits as float32, in which sums of them are taken. Other types stay as they are.
Edge* widened_to_float32(Edge* edge, Builder& builder);

/// The rank of a tensor as a vector of one.
Edge* rank_vector(Edge* data, Builder& builder);

/// Gives `operand` the trailing axes of size one that line its first axis up with `axis` of `data`.
Edge* aligned_with_axis(Edge* operand, Edge* data, int64_t axis, Builder& builder);

/// Softmax, LogSoftmax or Hardmax of any float type.
Edge* softmax_along_axis(std::string_view op, Edge* data, int64_t axis, Builder& builder);

/// A Sub, or a LogSoftmax if it ends that operator's function body. Step by step, that body gives zero for the
/// likeliest class once the others' share is below the type's precision.
Edge* difference(Edge* left, Edge* right, Builder& builder);

}  // namespace sardonyx
