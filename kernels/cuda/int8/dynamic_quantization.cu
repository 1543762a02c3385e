// DynamicQuantizeLinear. A first kernel boils a large input down to a few numbers with the same range. Each block of
// the second finds the range of those, or of a small input itself, and quantises its own share.

#include <algorithm>

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/int8/codes.cuh"
#include "kernels/cuda/int8/conversions.h"

namespace sardonyx::cuda {
namespace {

constexpr int kBlockThreads = 256;
constexpr int kLanes = kPackLanes<float>;
constexpr int64_t kBlockNumbers = kBlockThreads * kLanes;
constexpr int64_t kMostBlocks = 1024;
constexpr int64_t kLargestSmallInput = 8 * kBlockNumbers;

struct NumberRange {
    float low;
    float high;
};

/// Calls `visit(first, length, pack)` for this thread's packs, if `blocks` share the numbers.
template <typename Visitor>
SARDONYX_DEVICE void for_own_packs(const float* numbers, int64_t count, unsigned block, unsigned blocks,
                                   const Visitor& visit) {
    for (int64_t first = block * kBlockNumbers + threadIdx.x * kLanes; first < count; first += blocks * kBlockNumbers) {
        const int length = static_cast<int>(least(count - first, kLanes));
        visit(first, length, load_elements<kLanes>(numbers + first, 1, length));
    }
}

/// Of zero and a block's share of the numbers, ignoring NaN.
SARDONYX_DEVICE NumberRange range_with_zero(const float* numbers, int64_t count, unsigned block, unsigned blocks) {
    NumberRange range{};
    for_own_packs(numbers, count, block, blocks, [&](int64_t /*first*/, int length, const Pack<float>& pack) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            const float number = lane < length ? pack[lane] : 0;
            range = {std::fmin(range.low, number), std::fmax(range.high, number)};
        }
    });
    const float depth = team_maximum(Team(), -range.low);
    return {-depth, team_maximum(Team(), range.high)};
}

struct FindRanges {
    static constexpr int kThreads = kBlockThreads;

    int64_t count;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const NumberRange range =
            range_with_zero(static_cast<const float*>(at.inputs[0]), count, blockIdx.x, gridDim.x);
        if (threadIdx.x == 0) {
            reinterpret_cast<NumberRange*>(at.scratch)[blockIdx.x] = range;
        }
    }
};

struct QuantizeToRange {
    static constexpr int kThreads = kBlockThreads;

    int64_t count;
    int64_t bounds;  ///< How many numbers the first kernel has left, or zero without it.

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        constexpr float kHighestCode = 255;
        const auto* const numbers = static_cast<const float*>(at.inputs[0]);
        const auto [low, high] = range_with_zero(bounds > 0 ? reinterpret_cast<const float*>(at.scratch) : numbers,
                                                 bounds > 0 ? bounds : count, 0, 1);
        const float scale = high > low ? (high - low) / kHighestCode : 1;
        const float offset = -low / scale;
        const int zero_point = offset > 0 ? static_cast<int>(std::rint(std::fmin(offset, kHighestCode))) : 0;
        if (blockIdx.x == 0 && threadIdx.x == 0) {
            if (auto* const chosen = static_cast<float*>(at.further_outputs[0])) {
                *chosen = scale;
            }
            if (auto* const chosen = static_cast<std::uint8_t*>(at.further_outputs[1])) {
                *chosen = static_cast<std::uint8_t>(zero_point);
            }
        }
        const CodeRounding rounding = CodeRounding::to(CodeType(), zero_point);
        for_own_packs(numbers, count, blockIdx.x, gridDim.x, [&](int64_t first, int length, const Pack<float>& pack) {
            Pack<std::uint8_t, kLanes> codes;
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                codes[lane] = static_cast<std::uint8_t>(rounding.encode(pack[lane] / scale));
            }
            store_elements(static_cast<std::uint8_t*>(at.output) + first, 1, length, codes);
        });
    }
};

}  // namespace

Job quantize_dynamically(int64_t count) {
    const int64_t blocks = std::clamp<int64_t>(ceil_divide(count, kBlockNumbers), 1, kMostBlocks);
    const Grid grid{static_cast<unsigned>(blocks), kBlockThreads};
    if (count <= kLargestSmallInput) {
        return job_of(QuantizeToRange{count, 0}, grid);
    }
    const auto run = [=](const Addresses& at, Queue& queue) {
        launch(FindRanges{count}, grid, at, queue);
        launch(QuantizeToRange{count, 2 * blocks}, grid, at, queue);
    };
    return {run, static_cast<size_t>(blocks) * sizeof(NumberRange)};
}

}  // namespace sardonyx::cuda
