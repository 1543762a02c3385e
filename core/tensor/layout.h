#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/tensor/shape.h"

namespace sardonyx {

/// The order in which the axes of a dense tensor lie in memory. Its shape always stays in ONNX order.
class Layout {
public:
    /// Row-major, at any rank.
    Layout() = default;

    /// `order` lists the axes from the outermost in memory to the innermost.
    explicit Layout(std::span<const int64_t> order);

    /// Row-major, except that `axis` is innermost.
    static Layout with_innermost(size_t axis, size_t rank);

    /// Axis 1 innermost.
    static Layout channels_last(size_t rank);

    [[nodiscard]] bool is_row_major() const { return order_.empty(); }

    /// Whether this is a layout for tensors of the given rank.
    [[nodiscard]] bool fits(size_t rank) const { return is_row_major() || order_.size() == rank; }

    /// The axis at `position`, counted from the outermost.
    [[nodiscard]] size_t axis_at(size_t position) const { return is_row_major() ? position : order_[position]; }

    /// The layout of the same memory as seen through a Transpose.
    [[nodiscard]] Layout transposed(std::span<const int64_t> permutation) const;

    [[nodiscard]] Strides strides(const Shape& shape) const;

    bool operator==(const Layout&) const = default;

private:
    AxisVector<std::uint8_t> order_;
};

std::string to_string(const Layout& layout);

}  // namespace sardonyx
