#include "graph/view.h"

#include "core/tensor/geometry.h"
#include "core/tensor/stride_rules.h"

namespace sardonyx {

View View::dense(ElementType type, const Dims& shape, const Layout& layout) {
    Dim bits = static_cast<int64_t>(bit_width(type));
    for (const Dim& size : shape) {
        bits = size == 0 ? bits : bits * size;
    }
    if (bits.is_unknown()) {
        Geometry::dense(type, to_shape(shape).value());  // It says what is too large, unless the tensor is empty.
    }
    return {type, shape, dense_strides(shape, layout)};
}

Dim View::byte_size() const {
    return ceil_divide(product(shape) * static_cast<int64_t>(bit_width(type)), 8);
}

bool View::is_dense(const Layout& layout) const {
    return are_dense(shape, strides, layout);
}

}  // namespace sardonyx
