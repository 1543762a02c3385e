#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/resample/resize_tables.h"

namespace sardonyx::cpu {

/// Resizes a tensor of any strides into one that is dense in any layout. It works in the output's order of axes, so
/// the input is copied first only if it lies otherwise. The nearest neighbour serves every type of whole bytes, and
/// interpolation all numbers.
class Resize {
public:
    /// If `extrapolates`, outputs whose position lies outside the input take the value that a run is given.
    Resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method,
           bool extrapolates, int threads);

    [[nodiscard]] size_t scratch_size() const { return copy_size_ + resampling_scratch_size_; }

    void run(const void* input, const void* outside_value, void* output, std::byte* scratch, ThreadPool& pool) const;

private:
    /// A part of the output that lies outside the input.
    struct Margin {
        int64_t byte_offset;
        StridedCopy fill;
    };

    template <typename T>
    void interpolate_in(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method, int threads);
    void add_margins(const Geometry& output, const ResizeAxes& axes);

    std::optional<StridedCopy> copy_;
    size_t copy_size_ = 0;
    std::function<void(const void* source, void* destination, std::byte* scratch, ThreadPool&)> resample_;
    size_t resampling_scratch_size_ = 0;
    std::vector<Margin> margins_;
};

}  // namespace sardonyx::cpu
