#pragma once

#include <cstddef>
#include <string_view>

// FusedConv and FusedMatMul compute activation(product + bias + residual).
//
// The bias has one element for each channel or column. The residual broadcasts against the product in both directions,
// as it would in an Add. The attribute `activation` names an elementwise operator, whose own attributes follow with
// `activation_` in front. Those of Clip are `min` and `max`.
//
// With the attribute `gated`, a matrix product computes activation(product + bias) * gate instead. The gate takes the
// place of the residual, and has the shape of the product.
//
// HalfWeightConv and HalfWeightMatMul are the same in float32, with weights that are a float16 constant.
//
// ExpandedDepthwiseConv(data, filters, bias, 1x1 filters, their bias) is a depthwise FusedConv of a 1x1 one. The
// attributes of the latter's activation have `expansion_` in front.

namespace sardonyx {

inline constexpr std::size_t kBiasInput = 2;
inline constexpr std::size_t kResidualInput = 3;

inline constexpr std::string_view kActivationAttribute = "activation";
inline constexpr std::string_view kActivationPrefix = "activation_";
inline constexpr std::string_view kExpansionPrefix = "expansion_";
inline constexpr std::string_view kGatedAttribute = "gated";

}  // namespace sardonyx
