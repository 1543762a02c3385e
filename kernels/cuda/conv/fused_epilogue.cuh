#pragma once

#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/gemm/epilogue.h"

namespace sardonyx::cuda {

/// An `Epilogue` that a kernel applies to sums in its registers. The residual lies like the output.
class FusedEpilogue {
public:
    explicit FusedEpilogue(const Epilogue& epilogue)
        : has_bias_(epilogue.bias.has_value()),
          has_residual_(epilogue.residual.has_value()),
          activation_(epilogue.activation) {}

    /// `sums` holds the `kLanes` channels from `channel` on, for each of several pixels. The first pixel's go to
    /// `offset` in the output, and the others are `step` apart. Only so many `pixels` exist.
    template <typename T, int kLanes, int kCount>
    SARDONYX_DEVICE void store(const Addresses& at, float (&sums)[kCount], int64_t channel, int64_t offset,
                               int64_t step = 0, int pixels = 1) const {
        constexpr int kPixels = kCount / kLanes;
        if (has_bias_) {
            const Pack<T, kLanes> bias = load_pack<kLanes>(static_cast<const T*>(at.inputs[2]) + channel);
#pragma unroll
            for (int index = 0; index < kCount; ++index) {
                sums[index] += static_cast<float>(bias[index % kLanes]);
            }
        }
        if (has_residual_) {
#pragma unroll
            for (int pixel = 0; pixel < kPixels; ++pixel) {
                const T* const residual = static_cast<const T*>(at.inputs[3]) + offset;
                const Pack<T, kLanes> addend = load_pack<kLanes>(residual + (pixel < pixels ? pixel * step : 0));
#pragma unroll
                for (int lane = 0; lane < kLanes; ++lane) {
                    sums[pixel * kLanes + lane] += static_cast<float>(addend[lane]);
                }
            }
        }
        activate(activation_, sums);
#pragma unroll
        for (int pixel = 0; pixel < kPixels; ++pixel) {
            float results[kLanes];
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                results[lane] = sums[pixel * kLanes + lane];
            }
            if (pixel < pixels) {
                store_floats(static_cast<T*>(at.output) + offset + pixel * step, results);
            }
        }
    }

private:
    bool has_bias_;
    bool has_residual_;
    UnaryFunction activation_;
};

}  // namespace sardonyx::cuda
