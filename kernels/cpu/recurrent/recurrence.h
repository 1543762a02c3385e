#pragma once

#include "kernels/cpu/gemm/gemm.h"
#include "kernels/cpu/recurrent/recurrent_cells.h"

namespace sardonyx::cpu {

/// The weights that act on the hidden state: [directions, gates * size, size].
struct HiddenWeights {
    int64_t directions;
    int64_t gates;
    int64_t size;
    int64_t early_gates;  ///< Those of a step's first product. Any other has a product of its own.

    /// In floats.
    [[nodiscard]] int64_t packed_size() const;
    void pack(const void* source, float* packed, ThreadPool& pool) const;
};

struct RecurrenceShape {
    CellSettings cell;
    HiddenWeights weights;
    int64_t steps;
    int64_t batch;
    bool reversed;  ///< Whether the last direction goes from the end.
};

/// All are row-major, as the operator Recurrence describes them, except that float32 weights are packed. Only the
/// first two inputs and the first output cannot be null.
template <typename T>
struct RecurrenceOperands {
    const T* projected;
    const T* weights;
    const T* bias;
    const int64_t* lengths;
    const T* initial_hidden;
    const T* initial_cell;
    const T* peepholes;
    T* history;
    T* final_hidden;
    T* final_cell;
};

/// The steps of an RNN, GRU or LSTM, in float32 or float64. Directions and parts of a large batch run side by side
/// without waiting for each other. Threads that are left over share the work of each step.
template <typename T>
class Recurrence {
public:
    Recurrence(const RecurrenceShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    /// Throws if a length is more than the number of steps. A listed length of zero ends in a state of zeros.
    void run(const RecurrenceOperands<T>& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    /// The product for some of the gates.
    struct GateProduct {
        int64_t first_column;
        int64_t columns;
        Gemm product;
    };

    /// Some entries of the batch.
    struct Block {
        int64_t first;
        int64_t entries;
        GateProduct early;
        GateProduct late;
    };

    /// One block in one direction, with its share of the scratch memory. Entries count from the block's first.
    struct Pass {
        const RecurrenceOperands<T>& operands;
        const Block& block;
        int64_t direction;
        T* hidden;
        T* cell;
        T* gates;
    };

    [[nodiscard]] GateProduct gate_product(int64_t entries, int64_t first_gate, int64_t end_gate, int threads) const;
    [[nodiscard]] int64_t length_of(const Pass& pass, int64_t entry) const;
    void multiply(const GateProduct& part, const T* state, const Pass& pass, ThreadPool& pool) const;
    void step_cells(const Pass& pass, int64_t step, bool is_final, ThreadPool& pool) const;
    void run_pass(const Pass& pass, ThreadPool& pool) const;

    RecurrenceShape shape_;
    int64_t size_;
    int64_t columns_;
    int64_t workspace_size_;
    std::vector<Block> blocks_;
};

}  // namespace sardonyx::cpu
