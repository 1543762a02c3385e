#pragma once

#include <functional>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/resize_tables.h"

namespace sardonyx::cpu {

/// Resizes a tensor of any strides into one that is dense in any layout. It works in the output's order of axes, so
/// the input is copied first only if it lies otherwise. The nearest neighbour serves every type of whole bytes, and
/// interpolation float32 and float64.
class Resize {
public:
    /// If `extrapolates`, outputs whose position lies outside the input take the value that a run is given.
    Resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method,
           bool extrapolates);

    [[nodiscard]] size_t scratch_size() const { return buffer_sizes_[0] + buffer_sizes_[1]; }

    void run(const void* input, const void* outside_value, void* output, std::byte* scratch, ThreadPool& pool) const;

private:
    using Pass = std::function<void(const void* source, void* destination, ThreadPool&)>;

    /// A part of the output that lies outside the input.
    struct Margin {
        int64_t byte_offset;
        StridedCopy fill;
    };

    void add_pass(Pass pass, const Geometry& result);
    void add_interpolation(Geometry tensor, const ResizeAxes& axes, const ResizeMethod& method);
    void add_margins(const Geometry& output, const ResizeAxes& axes);

    // Each pass reads the result of the one before. All but the last write the two scratch buffers in turn.
    std::vector<Pass> passes_;
    std::array<size_t, 2> buffer_sizes_{};
    size_t last_result_size_ = 0;
    std::vector<Margin> margins_;
};

}  // namespace sardonyx::cpu
