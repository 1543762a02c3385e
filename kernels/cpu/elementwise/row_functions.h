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

/// The widest type of the given one's kind that it needs: float32, float64, int64 or uint64.
ElementType arithmetic_type(ElementType type);

/// Calls `visit` with a zero of the type in which row functions compute the given one. That is its arithmetic type,
/// except that small integers stay in uint8 or int32, which wrap around alike.
template <typename Visitor>
decltype(auto) visit_row_type(ElementType type, const Visitor& visit) {
    if (type == ElementType::kUInt8) {
        return visit(std::uint8_t{});
    }
    if (type == ElementType::kInt32 || (bit_width(type) <= 16 && arithmetic_type(type) == ElementType::kInt64)) {
        return visit(std::int32_t{});
    }
    switch (arithmetic_type(type)) {
        case ElementType::kFloat32:
            return visit(float{});
        case ElementType::kFloat64:
            return visit(double{});
        case ElementType::kUInt64:
            return visit(std::uint64_t{});
        default:
            return visit(std::int64_t{});
    }
}

/// Combines a row that is not empty into one element, by adding, multiplying, or taking the minimum or maximum.
using RowFold = void (*)(const void* row, int64_t count, void* total);
RowFold row_fold(BinaryKind kind, ElementType type);

// In each of these, `type` is that of the data.

RowFunction unary_rows(const UnaryFunction& function, ElementType type);

/// Throws when it meets an integer division by zero.
RowFunction binary_rows(BinaryKind kind, ElementType type);

RowFunction cube_rows(ElementType type);
RowFunction bitwise_rows(BitwiseKind kind, ElementType type);
RowFunction comparison_rows(Comparison comparison, ElementType type);

/// Of bool. The kind is not a shift.
RowFunction logical_rows(BitwiseKind kind);

RowFunction nan_rows(ElementType type);
RowFunction infinity_rows(bool negative, bool positive, ElementType type);

/// The first input between the second and the third. The third wins where they cross.
RowFunction clamp_rows(ElementType type);

/// The second input where the first is true, and otherwise the third.
RowFunction selection_rows(ElementType type);

/// A Cast. It has nothing to apply, since `Elementwise` converts the input as it reads it.
RowFunction conversion_rows(ElementType to);

}  // namespace sardonyx::cpu
