#pragma once

#include <bitset>

#include "core/thread_pool.h"
#include "kernels/cpu/element_reader.h"
#include "kernels/cpu/row_functions.h"

namespace sardonyx::cpu {

enum class ReductionKind : std::uint8_t { kSum, kMean, kProduct, kMin, kMax };

/// Combines some axes of a tensor of any strides. The output holds the other axes in row-major order.
class Reduction {
public:
    Reduction(ReductionKind kind, const Geometry& input, std::bitset<kMaxRank> axes);

    void run(const void* input, void* output, ThreadPool& pool) const;

private:
    struct Axes {
        Geometry kept;
        Geometry reduced;
    };

    Reduction(ReductionKind kind, const Axes& axes);
    static Axes separate(const Geometry& input, std::bitset<kMaxRank> axes);

    /// For when the kept elements lie closer together: whole runs of outputs advance at once.
    void combine_across(const std::byte* input, int64_t first, int64_t count, Block& totals) const;

    /// For when the reduced elements do: each output is a pairwise sum of its own.
    void combine_along(const std::byte* input, int64_t first, int64_t count, Block& totals) const;

    void finish(Block& totals, int64_t count, std::byte* output) const;

    ReductionKind kind_;
    Geometry kept_;
    Geometry reduced_;
    RowFunction combine_;
    RowFunction divide_;
    ElementReader kept_reader_;
    ElementReader reduced_reader_;
    int64_t stored_size_;
    int64_t working_size_;
    bool goes_across_;
};

}  // namespace sardonyx::cpu
