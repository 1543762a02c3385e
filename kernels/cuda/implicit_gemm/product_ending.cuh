#pragma once

#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/pieces.cuh"

// What the epilogues of our own products share. A thread finishes a few neighbouring columns of a row at a time.

namespace sardonyx::cuda {

inline constexpr int kFinishedColumns = 4;

template <typename T>
using ColumnPack = Pack<T, kFinishedColumns>;

/// Where those columns are in the output, and how many of them exist.
struct OutputRun {
    int64_t offset;
    int length;
};

/// Input 2, which has a float for each column, or zeros if it is omitted.
SARDONYX_DEVICE ColumnPack<float> load_column_bias(const Addresses& at, int64_t column, int length) {
    const auto* const bias = static_cast<const float*>(at.inputs[2]);
    return bias != nullptr ? load_elements<kFinishedColumns>(bias + column, 1, length) : ColumnPack<float>{};
}

/// Writes activation(value + residual) or activation(value) * gate as float32. Either of those is input 3, which lies
/// like the output.
struct FloatEnding {
    enum class Operand : std::uint8_t { kNone, kResidual, kGate };

    Operand operand = Operand::kNone;
    UnaryFunction activation;

    /// This is apart from `write`, so that the loads of several rows can wait together.
    [[nodiscard]] SARDONYX_DEVICE ColumnPack<float> fetch(const Addresses& at, const OutputRun& run) const {
        if (operand == Operand::kNone) {
            return {};
        }
        return load_elements<kFinishedColumns>(static_cast<const float*>(at.inputs[3]) + run.offset, 1, run.length);
    }

    SARDONYX_DEVICE void write(const Addresses& at, const OutputRun& run, ColumnPack<float> values,
                               const ColumnPack<float>& fetched) const {
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            values[lane] += operand == Operand::kResidual ? fetched[lane] : 0;
        }
        activate(activation, values.lanes);
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            values[lane] *= operand == Operand::kGate ? fetched[lane] : 1;
        }
        store_elements(static_cast<float*>(at.output) + run.offset, 1, run.length, values);
    }
};

}  // namespace sardonyx::cuda
