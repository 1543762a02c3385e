#pragma once

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/team.cuh"

// Simple kernels need no grid of their own. They have a number of `tasks`, and a call operator that does one. Work with
// a `team` gives each task to that many threads, and any other to one.

namespace sardonyx::cuda {

template <typename Work>
inline constexpr bool kHasTeam = requires(Work work) { work.team; };

template <typename Work>
struct EachTask {
    static constexpr int kUsualThreads = 256;
    static constexpr int kThreads = kHasTeam<Work> ? kMaxTeamSize : kUsualThreads;

    Work work;

    [[nodiscard]] Grid grid() const {
        TeamShape team;
        if constexpr (kHasTeam<Work>) {
            team = work.team;
        }
        const int teams_per_block = team.size > kWarpSize ? 1 : kUsualThreads / team.size;
        return {blocks_for(work.tasks, teams_per_block), dim3(team.size, teams_per_block)};
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t task = static_cast<int64_t>(blockIdx.x) * blockDim.y + threadIdx.y;
        if (task >= work.tasks) {
            return;
        }
        if constexpr (kHasTeam<Work>) {
            work(at, task, Team());
        } else {
            work(at, task);
        }
    }
};

template <typename Work>
void launch(const Work& work, const Addresses& addresses, Queue& queue) {
    const EachTask<Work> kernel{work};
    launch(kernel, kernel.grid(), addresses, queue);
}

template <typename Work>
Job job_of(const Work& work) {
    const EachTask<Work> kernel{work};
    return job_of(kernel, kernel.grid());
}

}  // namespace sardonyx::cuda
