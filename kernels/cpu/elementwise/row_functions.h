#pragma once

#include <functional>
#include <vector>

#include "core/tensor/shape.h"
#include "kernels/common/functions.h"
#include "sardonyx/element_type.h"

namespace sardonyx::cpu {

/// Arithmetic on contiguous elements. It exists only for a few types, and `Elementwise` converts to and from them.
struct RowFunction {
    std::vector<ElementType> input_types;
    ElementType output_type;

    /// The output may be one of the inputs.
    std::function<void(const void* const* inputs, void* output, int64_t count)> apply;

    /// Roughly the cycles for one element.
    int64_t cost = 1;
};

/// The type in which elements of the given one are computed: float32, float64, int64 or uint64.
ElementType arithmetic_type(ElementType type);

// In each of these, `type` is that of the data.

RowFunction unary_rows(const UnaryFunction& function, ElementType type);

/// Throws when it meets an integer division by zero.
RowFunction binary_rows(BinaryKind kind, ElementType type);

RowFunction cube_rows(ElementType type);
RowFunction bitwise_rows(BitwiseKind kind, ElementType type);
RowFunction comparison_rows(Comparison comparison, ElementType type);
RowFunction negation_rows();
RowFunction classification_rows(bool nan, bool negative_infinity, bool positive_infinity, ElementType type);

/// The first input between the second and the third. The third wins where they cross.
RowFunction clamp_rows(ElementType type);

/// The second input where the first is true, and otherwise the third.
RowFunction selection_rows(ElementType type);

/// Gives its input as it is, which makes a Cast.
RowFunction conversion_rows(ElementType to);

}  // namespace sardonyx::cpu
