#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>

#include "core/memory/aligned_memory.h"
#include "core/platform/cpu_features.h"
#include "core/tensor/geometry.h"

namespace sardonyx {

inline Geometry float_geometry(const Shape& shape, const Layout& layout = {}) {
    return Geometry::dense(ElementType::kFloat32, shape, layout);
}

/// Normally distributed floats, aligned as the engine's buffers are.
class RandomFloats {
public:
    explicit RandomFloats(int64_t count) : memory_(allocate_aligned(count * sizeof(float))) {
        std::minstd_rand engine(count);
        std::normal_distribution<float> distribution;
        std::generate_n(data(), count, [&] { return distribution(engine); });
    }

    [[nodiscard]] float* data() const { return reinterpret_cast<float*>(memory_.get()); }

private:
    AlignedBytes memory_;
};

template <typename Kernel>
void repeat(benchmark::State& state, const Kernel& kernel) {
    for ([[maybe_unused]] const auto iteration : state) {
        kernel();
        benchmark::ClobberMemory();
    }
}

/// Marks the benchmark as skipped if this processor cannot run the Eigen baselines.
inline bool can_run_eigen([[maybe_unused]] benchmark::State& state) {
#ifdef __x86_64__
    if (supported_instruction_set() < InstructionSet::kAvx2) {
        state.SkipWithError("skipped: the Eigen baselines need AVX2 and FMA");
        return false;
    }
#endif
    return true;
}

}  // namespace sardonyx
