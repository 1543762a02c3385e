#include "core/tensor/geometry.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx {

Geometry Geometry::dense(ElementType type, const Shape& shape, const Layout& layout) {
    storage_size(type, sardonyx::element_count(shape));  // Refuses a shape whose strides would overflow.
    return {.type = type, .shape = shape, .strides = layout.strides(shape)};
}

size_t Geometry::byte_size() const {
    return storage_size(type, element_count());
}

bool Geometry::is_dense(const Layout& layout) const {
    if (!layout.fits(rank())) {
        return false;
    }
    return element_count() == 0 || same_placement(*this, {type, shape, layout.strides(shape)});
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
    Geometry result{.type = type, .shape = target, .strides = Strides(target.size())};
    const size_t added_axes = target.size() - rank();
    for (size_t axis = 0; axis < rank(); ++axis) {
        result.strides[added_axes + axis] = shape[axis] == 1 ? 0 : strides[axis];
    }
    return result;
}

std::optional<Geometry> Geometry::reshaped(const Shape& target) const {
    if (is_dense()) {
        return dense(type, target);
    }

    // Each run of evenly spaced source axes can be cut up freely, but no target axis may straddle two runs.
    Geometry result{.type = type, .shape = target, .strides = Strides(target.size(), 1)};
    size_t source_axis = rank();
    int64_t run_length = 1;
    int64_t run_stride = 1;
    for (size_t axis = target.size(); axis-- > 0;) {
        while (run_length % target[axis] != 0) {
            --source_axis;
            if (run_length == 1) {
                run_stride = strides[source_axis];
            } else if (shape[source_axis] != 1 && strides[source_axis] != run_stride * run_length) {
                return std::nullopt;
            }
            run_length *= shape[source_axis];
        }
        result.strides[axis] = run_stride;
        run_stride *= target[axis];
        run_length /= target[axis];
    }
    return result;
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
    Geometry result{.type = type};
    for (const int64_t axis : permutation) {
        result.shape.push_back(shape[axis]);
        result.strides.push_back(strides[axis]);
    }
    return result;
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
    if (left.shape != right.shape) {
        return false;
    }
    for (size_t axis = 0; axis < left.rank(); ++axis) {
        if (left.shape[axis] != 1 && left.strides[axis] != right.strides[axis]) {
            return false;
        }
    }
    return true;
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
