#pragma once

#include "kernels/cuda/device/packs.cuh"

namespace sardonyx::cuda {

/// The bits of the nearest TF32 number, which leaves an exact remainder of up to 2^-11 of `number`. That is not finite
/// if the number is not, or if it is so large that it rounds to an infinity.
SARDONYX_DEVICE std::uint32_t nearest_tf32(float number) {
    constexpr std::uint32_t kLastKeptBit = 1U << 13;
    return (bits_as<std::uint32_t>(number) + kLastKeptBit / 2) & ~(kLastKeptBit - 1);
}

}  // namespace sardonyx::cuda
