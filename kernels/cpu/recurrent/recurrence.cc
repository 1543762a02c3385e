#include "kernels/cpu/recurrent/recurrence.h"

#include <numeric>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "kernels/cpu/gemm/packing.h"
#include "kernels/cpu/reduce/fold_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kElementsPerLine = 16;
/// A sigmoid or tanh on vectors, and the sums around it.
constexpr int64_t kCyclesPerGateElement = 2;
constexpr int64_t kMinTilesPerBlock = 2;

/// Up to this hidden size, one step of a single sequence is too short to share among threads.
constexpr int64_t kLargestLoneSize = 128;

/// Where a direction's packed weights begin, for the first column of one of its products.
int64_t packed_gate_offset(const HiddenWeights& weights, int64_t direction, int64_t first_column) {
    return weights.packed_size() / weights.directions * direction + packed_size(weights.size, first_column);
}

}  // namespace

int64_t HiddenWeights::packed_size() const {
    return directions *
           (cpu::packed_size(size, early_gates * size) + cpu::packed_size(size, (gates - early_gates) * size));
}

void HiddenWeights::pack(const void* source, float* packed, ThreadPool& pool) const {
    for (int64_t direction = 0; direction < directions; ++direction) {
        for (const auto& [first, end] : {std::pair<int64_t, int64_t>(0, early_gates), std::pair(early_gates, gates)}) {
            const Geometry transposed{ElementType::kFloat32, {size, (end - first) * size}, {1, size}};
            const auto skipped = static_cast<size_t>((direction * gates + first) * size * size);
            pack_matrices(transposed, 1, static_cast<const std::byte*>(source) + skipped * sizeof(float),
                          packed + packed_gate_offset(*this, direction, first * size), pool);
        }
    }
}

template <typename T>
Recurrence<T>::Recurrence(const RecurrenceShape& shape, int threads)
    : shape_(shape),
      size_(shape.weights.size),
      columns_(shape.weights.gates * size_),
      workspace_size_(round_up(checked_multiply(shape.batch, columns_ + 2 * size_), kElementsPerLine)) {
    // Blocks are whole tiles of the product, so that no sum depends on the number of threads.
    const HiddenWeights& weights = shape.weights;
    const int64_t tiles = ceil_divide(shape.batch, kTileRows);
    const int64_t count = std::max<int64_t>(std::min(threads / weights.directions, tiles / kMinTilesPerBlock), 1);
    const auto spare_threads = static_cast<int>(std::max<int64_t>(threads / (weights.directions * count), 1));
    for (int64_t block = 0; block < count; ++block) {
        const int64_t first = tiles * block / count * kTileRows;
        const int64_t entries = std::min(tiles * (block + 1) / count * kTileRows, shape.batch) - first;
        blocks_.push_back({first, entries, gate_product(entries, 0, weights.early_gates, spare_threads),
                           gate_product(entries, weights.early_gates, weights.gates, spare_threads)});
    }
}

template <typename T>
typename Recurrence<T>::GateProduct Recurrence<T>::gate_product(int64_t entries, int64_t first_gate, int64_t end_gate,
                                                                int threads) const {
    const int64_t columns = (end_gate - first_gate) * size_;
    const Gemm::Dimensions dimensions{.rows = {ElementType::kFloat32, {entries}, {size_}},
                                      .runs = {{0, size_}},
                                      .columns = columns,
                                      .output_stride = columns_};
    return {first_gate * size_, columns, Gemm(dimensions, threads)};
}

template <typename T>
size_t Recurrence<T>::scratch_size() const {
    return static_cast<size_t>(checked_multiply<int64_t>(shape_.weights.directions * sizeof(T), workspace_size_));
}

template <typename T>
int64_t Recurrence<T>::length_of(const Pass& pass, int64_t entry) const {
    return pass.operands.lengths != nullptr ? pass.operands.lengths[pass.block.first + entry] : shape_.steps;
}

template <typename T>
void Recurrence<T>::multiply(const GateProduct& part, const T* state, const Pass& pass, ThreadPool& pool) const {
    const int64_t first_row = pass.direction * columns_ + part.first_column;
    const T* bias = pass.operands.bias != nullptr ? pass.operands.bias + first_row : nullptr;
    T* gates = pass.gates + part.first_column;
    if constexpr (std::is_same_v<T, float>) {
        const float* packed =
            pass.operands.weights + packed_gate_offset(shape_.weights, pass.direction, part.first_column);
        if (shape_.batch == 1 && size_ <= kLargestLoneSize) {
            fold_kernels().multiply_row(
                {state, size_, packed, part.columns, vector_kernels().panel_width, bias, gates});
        } else {
            part.product.run([&](int64_t) { return GemmOperands{state, packed, gates, {.bias = bias}}; }, pool);
        }
    } else {
        pool.parallel_for(part.columns, pass.block.entries * size_, [&](WorkRange range) {
            for (int64_t column = range.begin; column < range.end; ++column) {
                const T* weights = pass.operands.weights + (first_row + column) * size_;
                for (int64_t entry = 0; entry < pass.block.entries; ++entry) {
                    gates[entry * columns_ + column] = std::transform_reduce(
                        weights, weights + size_, state + entry * size_, bias != nullptr ? bias[column] : 0);
                }
            }
        });
    }
}

template <typename T>
void Recurrence<T>::step_cells(const Pass& pass, int64_t step, bool is_final, ThreadPool& pool) const {
    const RecurrenceOperands<T>& operands = pass.operands;
    const int64_t directions = shape_.weights.directions;
    const bool from_the_end = shape_.reversed && pass.direction == directions - 1;
    pool.parallel_for(pass.block.entries, columns_ * kCyclesPerGateElement, [&](WorkRange range) {
        for (int64_t entry = range.begin; entry < range.end; ++entry) {
            const int64_t row = pass.block.first + entry;
            const auto output_at = [&](int64_t time) {
                return operands.history + ((time * directions + pass.direction) * shape_.batch + row) * size_;
            };
            const int64_t length = length_of(pass, entry);
            if (step >= length) {
                std::fill_n(output_at(step), size_, T{0});
                continue;
            }
            const int64_t time = from_the_end ? length - 1 - step : step;
            const CellStep<T> cell{
                .settings = shape_.cell,
                .activations = shape_.cell.activations[pass.direction],
                .size = size_,
                .projected =
                    operands.projected + ((time * shape_.batch + row) * directions + pass.direction) * columns_,
                .peepholes = operands.peepholes != nullptr ? operands.peepholes + pass.direction * 3 * size_ : nullptr,
                .gates = pass.gates + entry * columns_,
                .hidden = pass.hidden + entry * size_,
                .cell = pass.cell + entry * size_};
            if (is_final) {
                cell.finish();
                std::copy_n(cell.hidden, size_, output_at(time));
            } else {
                cell.reset_hidden();
            }
        }
    });
}

template <typename T>
void Recurrence<T>::run_pass(const Pass& pass, ThreadPool& pool) const {
    const int64_t first = (pass.direction * shape_.batch + pass.block.first) * size_;
    const auto load = [&](const T* initial, T* state) {
        for (int64_t entry = 0; entry < pass.block.entries; ++entry) {
            if (initial != nullptr && (pass.operands.lengths == nullptr || length_of(pass, entry) > 0)) {
                std::copy_n(initial + first + entry * size_, size_, state + entry * size_);
            } else {
                std::fill_n(state + entry * size_, size_, T{0});
            }
        }
    };
    load(pass.operands.initial_hidden, pass.hidden);
    load(pass.operands.initial_cell, pass.cell);
    for (int64_t step = 0; step < shape_.steps; ++step) {
        multiply(pass.block.early, pass.hidden, pass, pool);
        if (pass.block.late.columns > 0) {
            step_cells(pass, step, false, pool);
            multiply(pass.block.late, pass.cell, pass, pool);
        }
        step_cells(pass, step, true, pool);
    }
    if (pass.operands.final_hidden != nullptr) {
        std::copy_n(pass.hidden, pass.block.entries * size_, pass.operands.final_hidden + first);
    }
    if (pass.operands.final_cell != nullptr) {
        std::copy_n(pass.cell, pass.block.entries * size_, pass.operands.final_cell + first);
    }
}

template <typename T>
void Recurrence<T>::run(const RecurrenceOperands<T>& operands, std::byte* scratch, ThreadPool& pool) const {
    for (const int64_t length : std::span(operands.lengths, operands.lengths != nullptr ? shape_.batch : 0)) {
        require(length >= 0 && length <= shape_.steps, "a sequence of {} steps cannot have the length {}", shape_.steps,
                length);
    }
    const int64_t directions = shape_.weights.directions;
    const int64_t cost = shape_.steps * blocks_.front().entries * columns_ * (size_ / 16 + kCyclesPerGateElement);
    pool.parallel_for(directions * std::ssize(blocks_), cost, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const Block& block = blocks_[index / directions];
            const int64_t direction = index % directions;
            const int64_t state_size = block.entries * size_;
            T* workspace =
                reinterpret_cast<T*>(scratch) + direction * workspace_size_ + block.first * (columns_ + 2 * size_);
            run_pass({operands, block, direction, workspace, workspace + state_size, workspace + 2 * state_size}, pool);
        }
    });
}

template class Recurrence<float>;
template class Recurrence<double>;

}  // namespace sardonyx::cpu
