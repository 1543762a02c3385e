#include "core/tensor/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/checked_arithmetic.h"
#include "core/fail.h"

namespace sardonyx {

void fail_rank_limit() {
    fail(ErrorCode::kNotImplemented, "tensors can have at most {} axes", kMaxRank);
}

int64_t element_count(std::span<const int64_t> shape) {
    // Empty axes are left out of the product, so that an empty tensor's strides cannot overflow either.
    int64_t count = 1;
    bool empty = false;
    for (const int64_t size : shape) {
        if (size < 0) {
            fail(ErrorCode::kInvalidArgument, "shape {} has a negative size", to_string(shape));
        }
        empty = empty || size == 0;
        count = checked_multiply(count, std::max<int64_t>(size, 1));
    }
    return empty ? 0 : count;
}

size_t normalize_axis(int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    require(axis >= -count && axis < count, "axis {} is out of range for rank {}", axis, rank);
    return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::string to_string(std::span<const int64_t> shape) {
    return fmt::format("[{}]", fmt::join(shape, ", "));
}

}  // namespace sardonyx
