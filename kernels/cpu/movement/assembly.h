#pragma once

#include <span>
#include <vector>

#include "kernels/common/pad_mode.h"
#include "kernels/cpu/movement/copy.h"

namespace sardonyx::cpu {

/// A tensor that is put together from strided copies. The inputs and the output may have any strides.
class Assembly {
public:
    static Assembly concatenation(std::span<const Geometry> inputs, const Geometry& output, size_t axis);
    static Assembly tiling(const Geometry& input, const Geometry& output);

    /// `before` is added in front of each axis, and the output's shape tells the rest. Negative amounts crop. The
    /// second input of a run is the constant.
    static Assembly padding(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode);

    void run(std::span<const void* const> inputs, void* output, ThreadPool& pool) const;

private:
    /// A source that is a part of the output, written by an earlier copy.
    static constexpr size_t kFromOutput = static_cast<size_t>(-1);

    struct Part {
        size_t source;
        int64_t source_byte_offset;
        int64_t output_byte_offset;
        StridedCopy copy;
    };

    /// A box of a tensor.
    struct Region {
        Geometry geometry;
        int64_t offset = 0;

        [[nodiscard]] Region along(size_t axis, int64_t start, int64_t count, int64_t step = 1) const;
    };

    void add(size_t source, const Region& from, const Region& to);

    /// Fills all of an axis of `region` from its stretch of `count` elements at `start`.
    void extend(const Region& region, size_t axis, int64_t start, int64_t count, PadMode mode);

    std::vector<Part> parts_;
};

}  // namespace sardonyx::cpu
