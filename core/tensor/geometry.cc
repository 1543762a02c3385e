#include "core/tensor/geometry.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/stride_rules.h"

namespace sardonyx {

Geometry Geometry::dense(ElementType type, const Shape& shape, const Layout& layout) {
    storage_size(type, sardonyx::element_count(shape));  // Refuses a shape whose strides would overflow.
    return {.type = type, .shape = shape, .strides = layout.strides(shape)};
}

size_t Geometry::byte_size() const {
    return storage_size(type, element_count());
}

bool Geometry::is_dense(const Layout& layout) const {
    return are_dense(shape, strides, layout);
}

Layout Geometry::nearest_layout() const {
    Shape order;
    for (size_t axis = 0; axis < rank(); ++axis) {
        size_t position = order.size();
        while (position > 0 && std::abs(strides[order[position - 1]]) < std::abs(strides[axis])) {
            --position;
        }
        order.insert(position, static_cast<int64_t>(axis));
    }
    return Layout(order);
}

Geometry Geometry::broadcast_to(const Shape& target) const {
    if (broadcast_shapes(shape, target) != target) {
        fail(ErrorCode::kInvalidArgument, "shape {} does not broadcast to {}", to_string(shape), to_string(target));
    }
    return {type, target, broadcast_strides(shape, strides, target.size())};
}

std::optional<Geometry> Geometry::reshaped(const Shape& target) const {
    const std::optional<Strides> regrouped = reshaped_strides(shape, strides, target);
    return regrouped ? std::optional(Geometry{type, target, *regrouped}) : std::nullopt;
}

Geometry Geometry::axes(size_t first, size_t last) const {
    return {.type = type, .shape = shape.slice(first, last), .strides = strides.slice(first, last)};
}

Geometry Geometry::without_axis(size_t axis) const {
    Geometry result = *this;
    result.shape.erase(axis);
    result.strides.erase(axis);
    return result;
}

Geometry Geometry::transposed(std::span<const int64_t> permutation) const {
    return {type, permuted(shape, permutation), permuted(strides, permutation)};
}

Geometry Geometry::in_order_of(const Layout& layout) const {
    Shape order;
    for (size_t position = 0; position < rank(); ++position) {
        order.push_back(static_cast<int64_t>(layout.axis_at(position)));
    }
    return transposed(order);
}

int64_t Geometry::offset_of(int64_t index) const {
    int64_t offset = 0;
    for (size_t axis = rank(); axis-- > 0 && index != 0;) {
        offset += index % shape[axis] * strides[axis];
        index /= shape[axis];
    }
    return offset;
}

bool same_placement(const Geometry& left, const Geometry& right) {
    return left.shape == right.shape && have_same_offsets(left.shape, left.strides, right.strides);
}

Shape broadcast_shapes(const Shape& left, const Shape& right) {
    Shape result = left.size() >= right.size() ? left : right;
    const Shape& shorter = left.size() >= right.size() ? right : left;
    for (size_t axis = 0; axis < shorter.size(); ++axis) {
        int64_t& size = result[result.size() - shorter.size() + axis];
        if (size == 1) {
            size = shorter[axis];
        } else if (shorter[axis] != 1 && shorter[axis] != size) {
            fail(ErrorCode::kInvalidArgument, "shapes {} and {} do not broadcast", to_string(left), to_string(right));
        }
    }
    return result;
}

}  // namespace sardonyx
