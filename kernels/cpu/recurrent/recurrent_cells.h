#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "kernels/cpu/recurrent/gate_activation.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// One step of one sequence, apart from its products.
template <typename T>
struct CellStep {
    const CellSettings& settings;
    const std::array<GateActivation, 3>& activations;
    int64_t size;
    const T* projected;  ///< What the input adds to each gate.
    const T* peepholes;  ///< It may be null.
    T* gates;            ///< On entry, what the hidden state adds to each.
    T* hidden;
    T* cell;  ///< A GRU keeps its reset hidden state here.

    /// What a GRU does between its two products.
    void reset_hidden() const {
        add(projected, gates, 2 * size);
        activate(0, gates, 2 * size);
        const T* reset = gates + size;
        for (int64_t index = 0; index < size; ++index) {
            cell[index] = reset[index] * hidden[index];
        }
    }

    void finish() const {
        if (settings.kind == CellSettings::Kind::kLstm) {
            finish_lstm();
        } else if (settings.kind == CellSettings::Kind::kGru) {
            finish_gru();
        } else {
            add(projected, gates, size);
            activate(0, gates, size);
            std::copy_n(gates, size, hidden);
        }
    }

private:
    static void add(const T* terms, T* sums, int64_t count) {
        if constexpr (std::is_same_v<T, float>) {
            vector_kernels().apply_binary(BinaryKind::kAdd, terms, sums, sums, count);
        } else {
            std::transform(terms, terms + count, sums, sums, std::plus<>());
        }
    }

    void multiply(const T* factors, T* products) const {
        for (int64_t index = 0; index < size; ++index) {
            products[index] *= factors[index];
        }
    }

    void activate(size_t function, T* values, int64_t count) const {
        if (settings.clip) {
            std::transform(values, values + count, values,
                           [limit = T{*settings.clip}](T x) { return std::clamp(x, -limit, limit); });
        }
        cpu::activate(activations[function], values, values, count);
    }

    /// Lets one of the input, output and forget gates see the cell.
    void peep(int64_t gate) const {
        for (int64_t index = gate * size; index < (gate + 1) * size; ++index) {
            gates[index] += peepholes[index] * cell[index - gate * size];
        }
    }

    void finish_gru() const {
        const T* update = gates;
        T* candidate = gates + 2 * size;
        if (settings.linear_before_reset) {
            add(projected, gates, 2 * size);
            activate(0, gates, 2 * size);
            multiply(gates + size, candidate);
        }
        add(projected + 2 * size, candidate, size);
        activate(1, candidate, size);
        for (int64_t index = 0; index < size; ++index) {
            hidden[index] = (1 - update[index]) * candidate[index] + update[index] * hidden[index];
        }
    }

    void finish_lstm() const {
        T* input = gates;
        T* output = gates + size;
        T* forget = gates + 2 * size;
        T* candidate = gates + 3 * size;
        add(projected, gates, 4 * size);
        if (peepholes == nullptr) {
            activate(0, gates, 3 * size);
        } else {
            peep(0);
            peep(2);
            activate(0, input, size);
            activate(0, forget, size);
        }
        if (settings.couples_input_and_forget) {
            std::transform(input, input + size, forget, [](T share) { return 1 - share; });
        }
        activate(1, candidate, size);
        for (int64_t index = 0; index < size; ++index) {
            cell[index] = forget[index] * cell[index] + input[index] * candidate[index];
        }
        if (peepholes != nullptr) {
            peep(1);
            activate(0, output, size);
        }
        cpu::activate(activations[2], cell, hidden, size);
        multiply(output, hidden);
    }
};

}  // namespace sardonyx::cpu
