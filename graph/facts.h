#pragma once

#include <optional>
#include <string>

#include "core/memory/boxed_optional.h"
#include "graph/dim.h"
#include "graph/value_type.h"

namespace sardonyx {

/// What is known of a value before it is computed. At load that may be the type alone; a plan knows every shape.
struct Facts {
    ElementType type = ElementType::kUndefined;
    std::optional<Dims> shape;

    /// The elements of a constant. A large one may still lie, unaligned, in the model's file.
    std::optional<Tensor> constant;

    /// The elements of a short tensor of integers or truth values that is computed from shapes.
    BoxedOptional<Dims> elements;

    /// Anything but a plain tensor has only this and its type.
    Container container;

    static Facts of(const Tensor& tensor);

    [[nodiscard]] ValueType value_type() const { return {type, container}; }

    /// The type, the rank and the constant sizes: what also holds in another graph, which has its own symbols.
    [[nodiscard]] Facts without_symbols() const;

    [[nodiscard]] std::optional<size_t> rank() const;

    /// The size of an axis, which may count from the end. It is unknown if there may be no such axis.
    [[nodiscard]] Dim dim(int64_t axis) const;

    /// The value of a constant with one element.
    [[nodiscard]] std::optional<double> single_number() const;

    /// The elements of a tensor of integers or truth values, of fixed, short length. Any of them may be unknown.
    [[nodiscard]] std::optional<Dims> symbolic_elements() const;

    /// The tensor that `elements` describes, if it describes it fully.
    [[nodiscard]] std::optional<Tensor> tensor_from_elements() const;

    /// The constant, or else that.
    [[nodiscard]] std::optional<Tensor> tensor() const { return constant ? constant : tensor_from_elements(); }
};

/// Written as `float[s1, 3]`, or `float[...]` when the rank is unknown.
std::string to_string(const Facts& facts);

}  // namespace sardonyx
