#pragma once

#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/recurrent/cells.cuh"

namespace sardonyx::cuda {

/// A layer and its operands. The scratch memory has planes of [directions, batch, size]: the hidden states of even and
/// of odd steps, the cells, and a GRU's update gates. A GRU keeps its reset hidden state in place of the cell.
struct RecurrentLayer {
    enum Input : std::uint8_t { kProjected, kWeights, kBias, kLengths, kInitialHidden, kInitialCell, kPeepholes };
    enum Plane : std::uint8_t { kEvenHidden, kOddHidden, kCell, kUpdate, kPlanes };

    std::array<CellFunctions, 2> functions;
    CellSettings::Kind kind;
    bool resets_before_product;
    int gates;
    int directions;
    int reversed_direction;  ///< -1 if there is none.
    int size;
    int64_t steps;
    int64_t batch;

    [[nodiscard]] constexpr int64_t plane_size() const { return directions * batch * size; }

    [[nodiscard]] SARDONYX_DEVICE float* plane(const Addresses& at, int64_t index) const {
        return reinterpret_cast<float*>(at.scratch) + index * plane_size();
    }

    static SARDONYX_DEVICE const float* input(const Addresses& at, int index) {
        return static_cast<const float*>(at.inputs[index]);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t length_of(const Addresses& at, int64_t entry) const {
        return at.inputs[kLengths] != nullptr ? static_cast<const int64_t*>(at.inputs[kLengths])[entry] : steps;
    }

    static SARDONYX_DEVICE void store_final(const Addresses& at, int64_t offset, float hidden, float cell) {
        if (auto* const final_hidden = static_cast<float*>(at.further_outputs[0])) {
            final_hidden[offset] = hidden;
        }
        if (auto* const final_cell = static_cast<float*>(at.further_outputs[1])) {
            final_cell[offset] = cell;
        }
    }
};

/// Checks the lengths, and sets each element of the state.
struct StartState {
    using Layer = RecurrentLayer;

    int64_t tasks;
    RecurrentLayer layer;
    Extent units;
    Extent entries;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        units.take_coordinate(rest);
        const int64_t length = layer.length_of(at, entries.take_coordinate(rest));
        if (length < 0 || length > layer.steps) {
            report(at, Fault::kSequenceLength, length);
        }
        const bool is_zero = at.inputs[Layer::kLengths] != nullptr && length == 0;
        const auto initial = [&](int index) {
            return is_zero || at.inputs[index] == nullptr ? 0 : Layer::input(at, index)[task];
        };
        const float hidden = initial(Layer::kInitialHidden);
        const float cell = initial(Layer::kInitialCell);
        layer.plane(at, Layer::kEvenHidden)[task] = hidden;
        layer.plane(at, Layer::kCell)[task] = cell;
        if (layer.steps == 0) {
            Layer::store_final(at, task, hidden, cell);
        }
    }
};

/// Does some stages. A stage is a product with the hidden weights and the cells' work on it; a step has one, or two if
/// a GRU resets before its product. A stage needs all units of the one before, so a launch with several has one block
/// along y.
///
/// A team of lanes multiplies one unit's weights of every gate with the states of `kEntries` sequences, and then a lane
/// finishes each sequence. The grid runs over sequences, units and directions.
template <int kEntries>
struct RecurrentStages {
    using Layer = RecurrentLayer;

    static constexpr int kThreads = kEntries == 1 ? 1024 : 256;
    static constexpr int kLeastTeamSize = 8;
    static_assert(kEntries <= kLeastTeamSize);

    RecurrentLayer layer;
    int64_t first_stage;
    int64_t end_stage;

    struct Stage {
        int64_t step;
        int first_gate;
        int gates;
    };

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int64_t first_entry = int64_t{blockIdx.x} * kEntries;
        const auto units_at_once = static_cast<int>(gridDim.y * blockDim.y);
        for (int64_t index = first_stage; index < end_stage; ++index) {
            const Stage stage = stage_at(index);
            for (auto first = static_cast<int>(blockIdx.y * blockDim.y); first < layer.size; first += units_at_once) {
                // A team beyond the last unit still takes part in its warp's shuffles.
                const int unit = first + static_cast<int>(threadIdx.y);
                float sums[kMaxGates];
                multiply(at, stage, first_entry, least(unit, layer.size - 1), sums);
                if (unit < layer.size && threadIdx.x < kEntries && first_entry + threadIdx.x < layer.batch) {
                    finish(at, stage, first_entry + threadIdx.x, unit, sums);
                }
            }
            if (index + 1 < end_stage) {
                barrier();
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Stage stage_at(int64_t index) const {
        if (!layer.resets_before_product) {
            return {index, 0, layer.gates};
        }
        return index % 2 == 0 ? Stage{index / 2, 0, 2} : Stage{index / 2, 2, 1};
    }

    /// The lane of each sequence gets its sums, from the stage's first gate on.
    SARDONYX_DEVICE void multiply(const Addresses& at, const Stage& stage, int64_t first_entry, int unit,
                                  float (&own)[kMaxGates]) const {
        const int64_t first_row = (int64_t{blockIdx.z} * layer.gates + stage.first_gate) * layer.size + unit;
        const float* const weights = Layer::input(at, Layer::kWeights) + first_row * layer.size;
        const float* const states = layer.plane(at, stage.first_gate == 0 ? stage.step % 2 : int64_t{Layer::kCell}) +
                                    (blockIdx.z * layer.batch + first_entry) * layer.size;
        const auto entries = static_cast<int>(least(layer.batch - first_entry, kEntries));
        float sums[kEntries][kMaxGates]{};
        if (layer.size % kPackLanes<float> == 0) {
            accumulate<kPackLanes<float>>(weights, stage.gates, states, entries, sums);
        } else {
            accumulate<1>(weights, stage.gates, states, entries, sums);
        }
        for (auto distance = static_cast<int>(blockDim.x / 2); distance > 0; distance /= 2) {
#pragma unroll
            for (int index = 0; index < kEntries * kMaxGates; ++index) {
                float& sum = sums[index / kMaxGates][index % kMaxGates];
                sum += shuffle_xor(sum, distance);
            }
        }
#pragma unroll
        for (int gate = 0; gate < kMaxGates; ++gate) {
            own[gate] = sums[0][gate];
#pragma unroll
            for (int entry = 1; entry < kEntries; ++entry) {
                own[gate] = static_cast<int>(threadIdx.x) == entry ? sums[entry][gate] : own[gate];
            }
        }
    }

    template <int kLanes>
    SARDONYX_DEVICE void accumulate(const float* weights, int gates, const float* states, int entries,
                                    float (&sums)[kEntries][kMaxGates]) const {
        const int64_t size = layer.size;
#pragma unroll 1
        for (unsigned depth = threadIdx.x * kLanes; depth < size; depth += blockDim.x * kLanes) {
            Pack<float, kLanes> rows[kMaxGates]{};
#pragma unroll
            for (int gate = 0; gate < kMaxGates; ++gate) {
                if (gate < gates) {
                    rows[gate] = load_pack<kLanes>(weights + gate * size * size + depth);
                }
            }
#pragma unroll
            for (int entry = 0; entry < kEntries; ++entry) {
                const Pack<float, kLanes> state = load_pack<kLanes>(states + least(entry, entries - 1) * size + depth);
#pragma unroll
                for (int index = 0; index < kLanes * kMaxGates; ++index) {
                    const int gate = index % kMaxGates;
                    sums[entry][gate] += rows[gate][index / kMaxGates] * state[index / kMaxGates];
                }
            }
        }
    }

    SARDONYX_DEVICE void finish(const Addresses& at, const Stage& stage, int64_t entry, int unit,
                                float (&sums)[kMaxGates]) const {
        const int64_t offset = (blockIdx.z * layer.batch + entry) * layer.size + unit;
        const int64_t length = least(layer.length_of(at, entry), layer.steps);
        const bool is_live = stage.step < length;
        const bool runs_back = is_live && static_cast<int>(blockIdx.z) == layer.reversed_direction;
        const int64_t time = runs_back ? length - 1 - stage.step : stage.step;
        float hidden = layer.plane(at, stage.step % 2)[offset];
        if (is_live) {
            hidden = step_cell(at, stage, time * layer.batch + entry, unit, offset, hidden, sums);
        }
        if (stage.first_gate + stage.gates < layer.gates) {
            return;
        }
        layer.plane(at, 1 - stage.step % 2)[offset] = hidden;
        static_cast<float*>(at.output)[time * layer.plane_size() + offset] = is_live ? hidden : 0;
        if (stage.step + 1 == layer.steps) {
            Layer::store_final(at, offset, hidden, layer.plane(at, Layer::kCell)[offset]);
        }
    }

    /// Returns the next hidden state. `row` is that of the projected inputs, and `offset` that in a plane.
    SARDONYX_DEVICE float step_cell(const Addresses& at, const Stage& stage, int64_t row, int unit, int64_t offset,
                                    float hidden, float (&sums)[kMaxGates]) const {
        const int64_t size = layer.size;
        const int64_t column = (int64_t{blockIdx.z} * layer.gates + stage.first_gate) * size + unit;
        const float* const projected =
            Layer::input(at, Layer::kProjected) + row * layer.directions * layer.gates * size;
        const float* const bias = Layer::input(at, Layer::kBias);
        float inputs[kMaxGates]{};
        float totals[kMaxGates]{};
#pragma unroll
        for (int gate = 0; gate < kMaxGates; ++gate) {
            if (gate < stage.gates) {
                inputs[gate] = projected[column + gate * size];
                sums[gate] += bias != nullptr ? bias[column + gate * size] : 0;
                totals[gate] = inputs[gate] + sums[gate];
            }
        }

        const CellFunctions& functions = layer.functions[blockIdx.z];
        float& cell = layer.plane(at, Layer::kCell)[offset];
        if (layer.kind == CellSettings::Kind::kSimple) {
            return functions.gate(totals[0]);
        }
        if (layer.kind == CellSettings::Kind::kLstm) {
            const float* const peepholes = Layer::input(at, Layer::kPeepholes);
            const int64_t first = 3 * size * blockIdx.z + unit;
            return functions.step_lstm(totals, peepholes != nullptr ? peepholes + first : nullptr, size, cell);
        }
        if (stage.first_gate != 0) {
            return functions.step_gru(layer.plane(at, Layer::kUpdate)[offset], totals[0], hidden);
        }
        const float update = functions.gate(totals[0]);
        const float reset = functions.gate(totals[1]);
        if (!layer.resets_before_product) {
            return functions.step_gru(update, inputs[2] + reset * sums[2], hidden);
        }
        layer.plane(at, Layer::kUpdate)[offset] = update;
        cell = reset * hidden;
        return hidden;
    }
};

}  // namespace sardonyx::cuda
