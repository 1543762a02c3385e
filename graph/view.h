#pragma once

#include "core/tensor/layout.h"
#include "graph/dim.h"
#include "sardonyx/element_type.h"

namespace sardonyx {

/// How a tensor lies in its buffer, for all the sizes that a plan serves. With numbers it becomes a `Geometry`.
struct View {
    ElementType type = ElementType::kUndefined;
    Dims shape;
    Dims strides;
    Dim offset = 0;  ///< Of the first element, in elements.

    /// Refuses a shape whose strides would overflow.
    static View dense(ElementType type, const Dims& shape, const Layout& layout = {});

    /// The size of a dense copy.
    [[nodiscard]] Dim byte_size() const;

    [[nodiscard]] bool is_dense(const Layout& layout = {}) const;
};

}  // namespace sardonyx
