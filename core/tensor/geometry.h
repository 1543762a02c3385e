#pragma once

#include <optional>

#include "core/tensor/layout.h"
#include "core/tensor/shape.h"
#include "sardonyx/element_type.h"

namespace sardonyx {

/// How a tensor's elements lie in memory, relative to its first element.
struct Geometry {
    ElementType type = ElementType::kUndefined;
    Shape shape;
    Strides strides;

    static Geometry dense(ElementType type, const Shape& shape, const Layout& layout = {});

    [[nodiscard]] size_t rank() const { return shape.size(); }
    [[nodiscard]] int64_t element_count() const { return sardonyx::element_count(shape); }

    /// The size of a dense copy.
    [[nodiscard]] size_t byte_size() const;

    /// The strides of axes of size one do not matter, so a tensor can be dense in several layouts.
    [[nodiscard]] bool is_dense(const Layout& layout = {}) const;

    /// The layout that follows the strides from the largest to the smallest.
    [[nodiscard]] Layout nearest_layout() const;

    /// The same elements repeated to fill `target`, by NumPy's rule. Throws when they cannot be.
    [[nodiscard]] Geometry broadcast_to(const Shape& target) const;

    /// The same elements in row-major order under another shape, or nothing if that takes a copy.
    [[nodiscard]] std::optional<Geometry> reshaped(const Shape& target) const;

    /// The axes from `first` up to but not including `last`.
    [[nodiscard]] Geometry axes(size_t first, size_t last) const;

    [[nodiscard]] Geometry without_axis(size_t axis) const;

    /// The same elements, where axis `i` is the old axis `permutation[i]`.
    [[nodiscard]] Geometry transposed(std::span<const int64_t> permutation) const;

    /// The same elements, with the axes in the order in which `layout` stores them.
    [[nodiscard]] Geometry in_order_of(const Layout& layout) const;

    /// The offset of the element with the given row-major index.
    [[nodiscard]] int64_t offset_of(int64_t index) const;
};

/// Whether two tensors of one shape have each element at the same offset.
bool same_placement(const Geometry& left, const Geometry& right);

/// The shape that both broadcast to. Throws when there is none.
Shape broadcast_shapes(const Shape& left, const Shape& right);

}  // namespace sardonyx
