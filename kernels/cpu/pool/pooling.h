#pragma once

#include "kernels/common/pooling_kind.h"
#include "kernels/cpu/conv/window_walk.h"

namespace sardonyx::cpu {

/// Pools a channels-last float32 or float64 tensor into another. A maximum may be of int8 or uint8 too.
class Pooling {
public:
    Pooling(PoolingKind kind, const Geometry& input, const Window& window, int threads)
        : kind_(kind), type_(input.type), walk_(input, window, threads) {}

    [[nodiscard]] size_t scratch_size() const { return walk_.scratch_size(); }

    void run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const;

private:
    PoolingKind kind_;
    ElementType type_;
    WindowWalk walk_;
};

}  // namespace sardonyx::cpu
