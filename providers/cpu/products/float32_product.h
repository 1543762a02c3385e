#pragma once

#include <cstdint>

namespace sardonyx {

/// How the `cpu` provider computes float32 products.
enum class Float32Product : std::uint8_t {
    kPacked,
    kEigen,     ///< Matrix products run on Eigen, and so are not fused.
    kBFloat16,  ///< Where the weights are constant, both operands are rounded to bfloat16. The sums are float32.
};

/// The level `disabled` is the reference for the others, so its convolutions are plain sums.
enum class Convolutions : std::uint8_t { kFastest, kDirect };

}  // namespace sardonyx
