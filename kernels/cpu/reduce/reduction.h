#pragma once

#include <bitset>
#include <optional>

#include "core/threading/thread_pool.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/reduce/line_bundles.h"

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

    /// The positions from `first` up to but not including `last`, counted in row-major order.
    struct Span {
        int64_t first;
        int64_t last;

        [[nodiscard]] int64_t size() const { return last - first; }
    };

    /// For many short sums, which are transposed so that each has a lane.
    void run_in_tiles(const void* input, std::byte* output, ThreadPool& pool) const;

    /// For a few long sums: threads take pieces of the reduced elements. Only the shape decides where they are cut.
    void run_in_pieces(const std::byte* input, std::byte* output, ThreadPool& pool) const;

    /// Combines the given `terms` of at most a block of outputs.
    void combine(const std::byte* input, Span outputs, Span terms, std::byte* totals) const;

    /// For when the kept elements lie closer together: whole runs of outputs advance at once.
    void combine_across(const std::byte* input, Span outputs, Span terms, std::byte* totals) const;

    /// For when the reduced elements do: each output is a sum of its own.
    void combine_along(const std::byte* input, Span outputs, Span terms, std::byte* totals) const;

    // The same two for float32 that can be read in place, with one call for many rows.
    void fold_across(const float* input, Span outputs, Span terms, float* totals) const;
    void fold_along(const float* input, Span outputs, Span terms, float* totals) const;

    void finish(std::byte* totals, int64_t count, std::byte* output) const;

    ReductionKind kind_;
    Geometry kept_;
    Geometry reduced_;
    RowFunction combine_;
    RowFunction divide_;
    RowFold fold_;
    ElementReader kept_reader_;
    ElementReader reduced_reader_;
    int64_t stored_size_;
    int64_t working_size_;
    bool goes_across_;
    int64_t pieces_;
    std::optional<LineBundles> bundles_;
};

}  // namespace sardonyx::cpu
