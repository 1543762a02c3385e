#pragma once

#include "kernels/cuda/device/indices.cuh"

namespace sardonyx::cuda {

/// The size of an axis, ready to divide any index that is not negative. Those below 2^31 take a product and a shift.
class Extent {
public:
    Extent() = default;
    explicit Extent(int64_t size) : size_(size), divisor_(clamped(size, 1, kSmallIndices)) {}

    [[nodiscard]] constexpr int64_t size() const { return size_; }

    static constexpr bool is_small(int64_t index) { return index < kSmallIndices; }

    [[nodiscard]] SARDONYX_DEVICE int64_t quotient(int64_t index) const {
        return is_small(index) ? divisor_.quotient(static_cast<std::uint32_t>(index)) : index / size_;
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t remainder(int64_t index) const { return index - quotient(index) * size_; }

    /// Takes the coordinate off a flat index, which then counts the axes outside this one.
    SARDONYX_DEVICE int64_t take_coordinate(int64_t& index) const {
        if (!is_small(index)) {
            const int64_t whole = index;
            index /= size_;
            return whole - index * size_;
        }
        auto small = static_cast<std::uint32_t>(index);
        const std::uint32_t coordinate = take_coordinate(small);
        index = small;
        return coordinate;
    }

    SARDONYX_DEVICE std::uint32_t take_coordinate(std::uint32_t& small_index) const {
        return divisor_.take_coordinate(small_index);
    }

private:
    static constexpr int64_t kSmallIndices = int64_t{1} << 31;

    int64_t size_ = 1;
    Divisor divisor_;
};

}  // namespace sardonyx::cuda
