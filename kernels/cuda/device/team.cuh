#pragma once

#include <cmath>

#include "kernels/cuda/device/indices.cuh"

namespace sardonyx::cuda {

inline constexpr int kMaxTeamSize = 512;

struct TeamShape {
    int size = 1;  ///< A power of two, up to `kMaxTeamSize`.
    size_t shared_bytes = 0;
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

/// The threads of a block that have the same `threadIdx.y`. A team of more than a warp is the whole block. Smaller
/// teams that share a warp must reduce and synchronise in step.
class Team {
public:
    [[nodiscard]] SARDONYX_DEVICE int rank() const { return static_cast<int>(threadIdx.x); }
    [[nodiscard]] SARDONYX_DEVICE int size() const { return static_cast<int>(blockDim.x); }
    [[nodiscard]] SARDONYX_DEVICE std::byte* shared() const { return dynamic_shared<std::byte>(); }

    SARDONYX_DEVICE void synchronize() const {
        if (size() > kWarpSize) {
            barrier();
        } else {
            warp_barrier();
        }
    }

    /// `combine` must be commutative, so that all threads get the same result.
    template <typename Value, typename Combine>
    [[nodiscard]] SARDONYX_DEVICE Value reduce(Value value, const Combine& combine) const {
        for (int distance = least(size(), kWarpSize) / 2; distance > 0; distance /= 2) {
            value = combine(value, shuffle_xor(value, distance));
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
};

SARDONYX_DEVICE float team_sum(const Team& team, float value) {
    return team.reduce(value, [](float left, float right) { return left + right; });
}

/// It ignores NaN.
SARDONYX_DEVICE float team_maximum(const Team& team, float value) {
    return team.reduce(value, [](float left, float right) { return std::fmax(left, right); });
}

}  // namespace sardonyx::cuda
