#include "kernels/cuda/recurrent/recurrence.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/recurrent/steps.cuh"

namespace sardonyx::cuda {
namespace {

/// Those of an LSTM of 128 units. One multiprocessor reads so many from the caches in about the time of a launch.
constexpr int64_t kMostWeightsOfABlock = 4 * 128 * 128;

constexpr int kEntriesPerTile = 8;

RecurrentLayer layer_of(const RecurrenceShape& shape) {
    const CellSettings& cell = shape.cell;
    const auto functions = [&](size_t direction) {
        return CellFunctions{cell.activations[direction], cell.clip.value_or(float{kInfinity}),
                             cell.couples_input_and_forget};
    };
    return RecurrentLayer{.functions = {functions(0), functions(1)},
                          .kind = cell.kind,
                          .resets_before_product = cell.resets_before_product(),
                          .gates = static_cast<int>(shape.gates),
                          .directions = static_cast<int>(shape.directions),
                          .reversed_direction = shape.reversed ? static_cast<int>(shape.directions) - 1 : -1,
                          .size = static_cast<int>(shape.size),
                          .steps = shape.steps,
                          .batch = shape.batch};
}

int64_t stage_count(const RecurrentLayer& layer) {
    return layer.steps * (layer.resets_before_product ? 2 : 1);
}

/// A block has all units of its sequences, and goes through every step.
template <int kEntries>
Job in_one_launch(const RecurrentLayer& layer) {
    using Kernel = RecurrentStages<kEntries>;
    constexpr int kTeam = Kernel::kLeastTeamSize;
    const int teams = least(round_up(layer.size, kWarpSize / kTeam), Kernel::kThreads / kTeam);
    return job_of(Kernel{layer, 0, stage_count(layer)},
                  Grid{dim3(blocks_for(layer.batch, kEntries), 1, layer.directions), dim3(kTeam, teams)});
}

/// The units are spread over the GPU. Teams are as large as it takes to fill it.
template <int kEntries>
Job in_a_launch_for_each_stage(const RecurrentLayer& layer, const DeviceTraits& device) {
    using Kernel = RecurrentStages<kEntries>;
    constexpr int kBlockThreads = 128;
    constexpr int64_t kThreadsPerMultiprocessor = 512;
    constexpr unsigned kMostBlocksAlongY = 65535;
    const unsigned tiles = blocks_for(layer.batch, kEntries);
    const int64_t teams = int64_t{tiles} * layer.size * layer.directions;
    int team = kWarpSize;
    while (team > Kernel::kLeastTeamSize && teams * team > device.multiprocessors * kThreadsPerMultiprocessor) {
        team /= 2;
    }
    const Grid grid{
        dim3(tiles, least(blocks_for(layer.size, kBlockThreads / team), kMostBlocksAlongY), layer.directions),
        dim3(team, kBlockThreads / team)};
    return {[layer, grid](const Addresses& at, Queue& queue) {
        for (int64_t stage = 0; stage < stage_count(layer); ++stage) {
            launch(Kernel{layer, stage, stage + 1}, grid, at, queue);
        }
    }};
}

Job run_stages(const RecurrentLayer& layer, const DeviceTraits& device) {
    if (int64_t{layer.gates} * layer.size * layer.size > kMostWeightsOfABlock) {
        return layer.batch <= 2 ? in_a_launch_for_each_stage<1>(layer, device)
                                : in_a_launch_for_each_stage<kEntriesPerTile>(layer, device);
    }
    const bool has_room = layer.batch * layer.directions <= 2 * device.multiprocessors;
    return has_room ? in_one_launch<1>(layer) : in_one_launch<kEntriesPerTile>(layer);
}

}  // namespace

Job recur(const RecurrenceShape& shape, const DeviceTraits& device) {
    constexpr int64_t kLargestSize = 1 << 24;
    require(shape.size <= kLargestSize, "a hidden size of {} is too large", shape.size);
    const RecurrentLayer layer = layer_of(shape);
    Job job = job_of(StartState{layer.plane_size(), layer, Extent(layer.size), Extent(layer.batch)});
    job.scratch_size = checked_multiply<size_t>(layer.plane_size(), RecurrentLayer::kPlanes * sizeof(float));
    append(job, run_stages(layer, device));
    return job;
}

}  // namespace sardonyx::cuda
