#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// ElementwiseChain takes its first input through several elementwise operators in turn. Its inputs broadcast.
//
// The attribute `links` names the operators. For each, `operands` has the input that a binary one also reads, or -1,
// and `swaps` says whether that input comes on the left. A unary one is also written as the activation of a fused
// product, with its position and an underscore in front.

namespace sardonyx {

inline constexpr std::string_view kChainOperator = "ElementwiseChain";
inline constexpr std::size_t kMaxChainInputs = 5;
inline constexpr std::int64_t kNoOperand = -1;

}  // namespace sardonyx
