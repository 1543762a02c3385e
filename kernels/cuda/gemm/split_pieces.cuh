#pragma once

#include <bit>
#include <cmath>

#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/gemm/split_product.h"

// Splitting the lines of a float32 matrix, as `split_product.h` describes. The host splits weights by the same rules.

namespace sardonyx::cuda {

/// A line of pieces is so many times as long as the one that it was made from.
inline constexpr int kPieceRuns = 3;

/// Which run of a line holds the low pieces. The other two hold the high ones.
inline constexpr int kLeftLowRun = 0;
inline constexpr int kRightLowRun = 1;

struct alignas(8) LineScale {
    float mean;             ///< Of the scaled magnitudes. It is finite if all of them are.
    std::int16_t shift;     ///< The line was multiplied by two to this power.
    std::int16_t is_lossy;  ///< Whether any element was too small to keep all its bits.
};

/// From -126 to 127.
constexpr float power_of_two(int exponent) {
    return std::bit_cast<float>((exponent + 127) << 23);
}

/// From -114 to 126. Even a line of subnormals becomes multiples of 2^-23, which float16 holds.
constexpr int shift_for(float largest_magnitude) {
    const int exponent = (std::bit_cast<int>(largest_magnitude) >> 23) - 127;
    return least(14 - exponent, 126);
}

/// Splits the elements of a line one by one, and gathers what its `LineScale` needs.
struct Splitter {
    float factor;
    float magnitudes = 0;
    bool is_lossy = false;

    __host__ __device__ void split(float element, __half& high, __half& low) {
        const float scaled = element * factor;
        high = __float2half_rn(scaled);
        low = __float2half_rn(scaled - __half2float(high));
        magnitudes += std::fabs(scaled);
        is_lossy |= element != 0 && std::fabs(scaled) < 0.25F;
    }
};

/// A team splits a line of input 0. The output has the lines of pieces and, from `scales_offset` on, their scales.
struct LineSplitting {
    static constexpr int kLanes = kSplitDepthMultiple;

    int64_t tasks;
    TeamShape team;
    int64_t depth;
    int64_t line_stride;
    size_t scales_offset;
    int low_run;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t line, const Team& threads) const {
        const float* elements = static_cast<const float*>(at.inputs[0]) + line * line_stride;
        float largest = 0;
        for (int64_t first = threads.rank() * kLanes; first < depth; first += threads.size() * kLanes) {
            float values[kLanes];
            load_floats(elements + first, values);
#pragma unroll
            for (const float value : values) {
                largest = std::fmax(largest, std::fabs(value));
            }
        }
        const int shift = shift_for(team_maximum(threads, largest));

        // The line is still in the cache.
        Splitter splitter{power_of_two(shift)};
        __half* pieces = static_cast<__half*>(at.output) + line * kPieceRuns * depth;
        for (int64_t first = threads.rank() * kLanes; first < depth; first += threads.size() * kLanes) {
            float values[kLanes];
            load_floats(elements + first, values);
            Pack<__half, kLanes> high;
            Pack<__half, kLanes> low;
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                splitter.split(values[lane], high[lane], low[lane]);
            }
            store_pack(pieces + low_run * depth + first, low);
            store_pack(pieces + (1 - low_run) * depth + first, high);
            store_pack(pieces + 2 * depth + first, high);
        }

        const float mean = team_sum(threads, splitter.magnitudes) / static_cast<float>(depth);
        const float is_lossy = team_maximum(threads, splitter.is_lossy ? 1.0F : 0.0F);
        if (threads.rank() == 0) {
            reinterpret_cast<LineScale*>(static_cast<std::byte*>(at.output) + scales_offset)[line] = {
                mean, static_cast<std::int16_t>(shift), static_cast<std::int16_t>(is_lossy)};
        }
    }
};

}  // namespace sardonyx::cuda
