#pragma once

#include <cmath>

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"

namespace sardonyx::cuda {

inline constexpr int kMaxTeamSize = 512;

struct TeamShape {
    int size = 1;  ///< A power of two, up to `kMaxTeamSize`.
};

/// A team in which each thread has a few of the steps.
inline TeamShape team_for(int64_t steps) {
    constexpr int64_t kStepsPerThread = 4;
    TeamShape team;
    while (team.size < kMaxTeamSize && team.size * (team.size < kWarpSize ? 1 : kStepsPerThread) < steps) {
        team.size *= 2;
    }
    return team;
}

/// `shuffle_xor` for a struct too.
template <typename Value>
SARDONYX_DEVICE Value from_partner(const Value& value, int distance) {
    if constexpr (std::is_arithmetic_v<Value>) {
        return shuffle_xor(value, distance);
    } else {
        auto words = bits_as<std::array<std::uint32_t, sizeof(Value) / 4>>(value);
#pragma unroll
        for (std::uint32_t& word : words) {
            word = shuffle_xor(word, distance);
        }
        return bits_as<Value>(words);
    }
}

/// The threads of a block that have the same `threadIdx.y`. A team of more than a warp is the whole block. Smaller
/// teams that share a warp must reduce in step.
class Team {
public:
    [[nodiscard]] SARDONYX_DEVICE int rank() const { return static_cast<int>(threadIdx.x); }
    [[nodiscard]] SARDONYX_DEVICE int size() const { return static_cast<int>(blockDim.x); }

    /// `combine` must be commutative, so that all threads get the same result.
    template <typename Value, typename Combine>
    [[nodiscard]] SARDONYX_DEVICE Value reduce(Value value, const Combine& combine) const {
        for (int distance = least(size(), kWarpSize) / 2; distance > 0; distance /= 2) {
            value = combine(value, from_partner(value, distance));
        }
        if (size() <= kWarpSize) {
            return value;
        }
        auto& of_warps = static_shared<Value[kMaxTeamSize / kWarpSize]>();
        if (rank() % kWarpSize == 0) {
            of_warps[rank() / kWarpSize] = value;
        }
        barrier();
        value = of_warps[0];
        for (int warp = 1; warp < size() / kWarpSize; ++warp) {
            value = combine(value, of_warps[warp]);
        }
        barrier();
        return value;
    }

    /// Returns what the lower ranks' values combine to, and leaves in `value` what all of them do.
    template <typename Value, typename Combine>
    [[nodiscard]] SARDONYX_DEVICE Value scan(Value& value, Value identity, const Combine& combine) const {
        Value before = identity;
        for (int distance = 1; distance < least(size(), kWarpSize); distance *= 2) {
            const Value other = from_partner(value, distance);
            before = (rank() & distance) != 0 ? combine(other, before) : before;
            value = combine(value, other);
        }
        if (size() <= kWarpSize) {
            return before;
        }
        auto& of_warps = static_shared<Value[kMaxTeamSize / kWarpSize]>();
        if (rank() % kWarpSize == 0) {
            of_warps[rank() / kWarpSize] = value;
        }
        barrier();
        value = identity;
        for (int warp = 0; warp < size() / kWarpSize; ++warp) {
            before = warp == rank() / kWarpSize ? combine(value, before) : before;
            value = combine(value, of_warps[warp]);
        }
        barrier();
        return before;
    }
};

/// Combines the values of the threads that have the same `threadIdx.x`, into those of the one whose `threadIdx.y` is
/// zero. The block's height is a power of two, and its dynamic shared memory has room for every thread's values.
template <typename Value, int kCount, typename Combine>
SARDONYX_DEVICE void reduce_columns(Value (&values)[kCount], const Combine& combine) {
    const unsigned threads = blockDim.x * blockDim.y;
    Value* const own = dynamic_shared<Value>() + threadIdx.y * blockDim.x + threadIdx.x;
    for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half) {
#pragma unroll
            for (int index = 0; index < kCount; ++index) {
                own[index * threads] = values[index];
            }
        }
        barrier();
        if (threadIdx.y < half) {
#pragma unroll
            for (int index = 0; index < kCount; ++index) {
                values[index] = combine(values[index], own[index * threads + half * blockDim.x]);
            }
        }
    }
}

SARDONYX_DEVICE float team_sum(const Team& team, float value) {
    return team.reduce(value, [](float left, float right) { return left + right; });
}

/// It ignores NaN.
SARDONYX_DEVICE float team_maximum(const Team& team, float value) {
    return team.reduce(value, [](float left, float right) { return std::fmax(left, right); });
}

}  // namespace sardonyx::cuda
