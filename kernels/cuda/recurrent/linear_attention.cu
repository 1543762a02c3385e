#include "kernels/cuda/recurrent/linear_attention.h"

#include <cmath>

#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/team.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int kBlockThreads = 128;
constexpr int kRowsPerLane = 8;

/// A lane's rows of one column of a state, in registers.
struct HeldRows {
    float rows[kRowsPerLane];

    SARDONYX_DEVICE HeldRows(const Addresses& /*at*/, int64_t /*column*/, int64_t /*key_size*/) {}

    /// Calls `visit(row, element)`.
    template <typename Visitor>
    SARDONYX_DEVICE void for_each(int64_t key_size, const Visitor& visit) {
#pragma unroll
        for (int index = 0; index < kRowsPerLane; ++index) {
            if (const auto row = static_cast<int>(index * blockDim.x + threadIdx.x); row < key_size) {
                visit(row, rows[index]);
            }
        }
    }
};

/// The same in the scratch memory, for keys that are too long for a warp's registers.
struct StoredRows {
    float* rows;

    SARDONYX_DEVICE StoredRows(const Addresses& at, int64_t column, int64_t key_size)
        : rows(reinterpret_cast<float*>(at.scratch) + column * key_size) {}

    template <typename Visitor>
    SARDONYX_DEVICE void for_each(int64_t key_size, const Visitor& visit) {
        for (int64_t row = threadIdx.x; row < key_size; row += blockDim.x) {
            visit(row, rows[row]);
        }
    }
};

/// The columns of a state do not depend on each other, so a team takes one through all tokens.
template <typename Rows>
struct LinearAttention {
    enum Input : std::uint8_t { kQueries, kKeys, kValues, kPastState, kDecays, kRates };

    static constexpr int kThreads = kBlockThreads;

    LinearAttentionShape shape;
    Extent columns;
    Extent heads;
    Extent heads_per_key;
    int64_t queries_per_key;

    static SARDONYX_DEVICE float load(const Addresses& at, int input, int64_t offset) {
        return static_cast<const float*>(at.inputs[input])[offset];
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        // A team beyond the last column repeats it for the sake of its warp's shuffles, and writes nothing.
        const int64_t task = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
        const int64_t tasks = shape.batch * shape.shared_heads * shape.value_size;
        const bool writes = task < tasks;
        int64_t entry = least(task, tasks - 1);
        const int64_t column = columns.take_coordinate(entry);
        const int64_t matrix = entry;
        const int64_t head = heads.take_coordinate(entry);

        Rows state(at, task, shape.key_size);
        const auto offset_in = [&](int64_t index, int64_t row) {
            return (index * shape.key_size + row) * shape.value_size + column;
        };
        const auto store_state = [&](void* states, int64_t index) {
            if (writes && states != nullptr) {
                state.for_each(shape.key_size, [&](int64_t row, float element) {
                    static_cast<float*>(states)[offset_in(index, row)] = element;
                });
            }
        };
        state.for_each(shape.key_size, [&](int64_t row, float& element) {
            element = at.inputs[kPastState] != nullptr ? load(at, kPastState, offset_in(matrix, row)) : 0;
        });
        for (int64_t token = entry * shape.tokens; token < (entry + 1) * shape.tokens; ++token) {
            const int64_t slot = token * shape.shared_heads + head;
            int64_t key_slot = slot;
            heads_per_key.take_coordinate(key_slot);
            learn(at, state, token, slot, key_slot, column);
            for (int64_t member = 0; member < queries_per_key; ++member) {
                const float value = recall(at, state, kQueries, key_slot * queries_per_key + member, shape.scale);
                if (writes && threadIdx.x == 0) {
                    const int64_t offset = (slot * queries_per_key + member) * shape.value_size + column;
                    static_cast<float*>(at.output)[offset] = value;
                }
            }
            store_state(at.further_outputs[1], slot);
        }
        store_state(at.further_outputs[0], matrix);
    }

    /// What the column gives for one of the keys or queries.
    SARDONYX_DEVICE float recall(const Addresses& at, Rows& state, int input, int64_t slot, float scale = 1) const {
        float sum = 0;
        state.for_each(shape.key_size, [&](int64_t row, float element) {
            sum += element * (scale * load(at, input, slot * shape.key_size + row));
        });
        return team_sum(Team(), sum);
    }

    /// With rates, the state learns only what it gets wrong about the value.
    SARDONYX_DEVICE void learn(const Addresses& at, Rows& state, int64_t token, int64_t slot, int64_t key_slot,
                               int64_t column) const {
        if (at.inputs[kDecays] != nullptr && shape.decay_size == 1) {
            const float factor = std::exp(load(at, kDecays, slot));
            state.for_each(shape.key_size, [&](int64_t /*row*/, float& element) { element *= factor; });
        } else if (at.inputs[kDecays] != nullptr) {
            state.for_each(shape.key_size, [&](int64_t row, float& element) {
                element *= std::exp(load(at, kDecays, slot * shape.key_size + row));
            });
        }
        float value = load(at, kValues, slot * shape.value_size + column);
        if (at.inputs[kRates] != nullptr) {
            value =
                (value - recall(at, state, kKeys, key_slot)) * load(at, kRates, shape.rate_heads == 1 ? token : slot);
        }
        state.for_each(shape.key_size, [&](int64_t row, float& element) {
            element += value * load(at, kKeys, key_slot * shape.key_size + row);
        });
    }
};

}  // namespace

Job attend_linearly(const LinearAttentionShape& shape) {
    int team = 1;
    while (team < kWarpSize && team * kRowsPerLane < shape.key_size) {
        team *= 2;
    }
    const int teams = kBlockThreads / team;
    const Grid grid{blocks_for(shape.batch * shape.shared_heads * shape.value_size, teams), dim3(team, teams)};
    const auto plan = [&]<typename Rows>() {
        return job_of(
            LinearAttention<Rows>{shape, Extent(shape.value_size), Extent(shape.shared_heads),
                                  Extent(shape.shared_heads / shape.key_heads), shape.query_heads / shape.key_heads},
            grid);
    };
    if (shape.key_size <= kWarpSize * kRowsPerLane) {
        return plan.template operator()<HeldRows>();
    }
    Job job = plan.template operator()<StoredRows>();
    job.reserve(sizeof(float) * grid.blocks.x * teams * shape.key_size);
    return job;
}

}  // namespace sardonyx::cuda
