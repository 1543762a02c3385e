#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "tests/kernels/sampler.h"

namespace sardonyx::cpu {

/// A float32 tensor with a guard value around it and in its gaps, which must still be there when it is destroyed. The
/// guard is a NaN, so a kernel that reads one, or leaves an element unwritten, also spoils its result.
class GuardedArray {
public:
    explicit GuardedArray(const Geometry& geometry) : geometry_(geometry) {
        int64_t lowest = 0;
        int64_t highest = 0;
        offsets_.resize(geometry.element_count());
        for (int64_t index = 0; index < size(); ++index) {
            offsets_[index] = geometry.offset_of(index);
            lowest = std::min(lowest, offsets_[index]);
            highest = std::max(highest, offsets_[index]);
        }
        const int64_t cell_count = highest - lowest + 1 + 2 * kMargin;
        memory_ = allocate_aligned(cell_count * sizeof(float));
        cells_ = {reinterpret_cast<float*>(memory_.get()), static_cast<size_t>(cell_count)};
        std::ranges::fill(cells_, std::bit_cast<float>(kGuard));
        origin_ = cells_.data() + kMargin - lowest;
    }

    GuardedArray(const Geometry& geometry, Sampler& sampler) : GuardedArray(geometry) {
        for (const int64_t offset : offsets_) {
            origin_[offset] = sampler.real();
        }
    }

    static GuardedArray scratch(size_t byte_size) {
        return GuardedArray(dense({static_cast<int64_t>(ceil_divide(byte_size, sizeof(float)))}));
    }

    GuardedArray(const GuardedArray&) = delete;
    GuardedArray& operator=(const GuardedArray&) = delete;

    ~GuardedArray() {
        for (const int64_t offset : offsets_) {
            origin_[offset] = std::bit_cast<float>(kGuard);
        }
        const auto is_damaged = [](float cell) { return std::bit_cast<std::uint32_t>(cell) != kGuard; };
        EXPECT_EQ(std::ranges::count_if(cells_, is_damaged), 0) << "written outside " << to_string(geometry_.shape);
    }

    [[nodiscard]] const Geometry& geometry() const { return geometry_; }
    [[nodiscard]] int64_t size() const { return std::ssize(offsets_); }
    [[nodiscard]] float* data() const { return origin_; }
    [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(origin_); }

    /// By row-major index, whatever the strides.
    float& operator[](int64_t index) const { return origin_[offsets_[index]]; }

    void copy_from(const GuardedArray& source) const {
        for (int64_t index = 0; index < size(); ++index) {
            (*this)[index] = source[index];
        }
    }

    /// In row-major order.
    [[nodiscard]] std::vector<float> elements() const { return broadcast_to(geometry_.shape); }

    [[nodiscard]] std::vector<float> broadcast_to(const Shape& shape) const {
        const Geometry repeated = geometry_.broadcast_to(shape);
        std::vector<float> values(repeated.element_count());
        for (int64_t index = 0; index < std::ssize(values); ++index) {
            values[index] = origin_[repeated.offset_of(index)];
        }
        return values;
    }

private:
    static constexpr std::uint32_t kGuard = 0x7FC5A5A5;
    static constexpr int64_t kMargin = 128;

    Geometry geometry_;
    std::vector<int64_t> offsets_;
    AlignedBytes memory_;
    std::span<float> cells_;
    float* origin_;
};

}  // namespace sardonyx::cpu
