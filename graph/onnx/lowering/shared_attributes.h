#pragma once

#include <string_view>
#include "graph/onnx/format/attributes.h"
#include "graph/ops/math/unary_functions.h"
#include "graph/ops/products/conv.h"

namespace sardonyx {

// The attributes that several tables of lowerings read.

WindowParameters read_window(const Attributes& attributes);
ConvParameters read_conv(const Attributes& attributes);

/// `op` is one of `unary_operators`.
UnaryFunction read_unary_function(std::string_view op, const Attributes& attributes);

}  // namespace sardonyx
