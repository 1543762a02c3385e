#pragma once

#include <optional>
#include <string>

#include "graph/dim.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

/// What is known of a tensor before it is computed. At load that may be the type alone; a plan knows every shape.
struct Facts {
    ElementType type = ElementType::kUndefined;
    std::optional<Dims> shape;

    /// The elements of a constant. A large one may still lie, unaligned, in the model's file.
    std::optional<Tensor> constant;

    /// The elements of a short int64 tensor that is computed from shapes.
    std::optional<Dims> elements;

    static Facts of(const Tensor& tensor);

    [[nodiscard]] std::optional<size_t> rank() const;

    /// The size of an axis, which may count from the end. It is unknown if there may be no such axis.
    [[nodiscard]] Dim dim(int64_t axis) const;

    /// The value of a constant with one element.
    [[nodiscard]] std::optional<double> single_number() const;

    /// The elements of an integer tensor of known, short length. Any of them may be unknown.
    [[nodiscard]] std::optional<Dims> symbolic_elements() const;

    /// The tensor that `elements` describes, if it describes it fully.
    [[nodiscard]] std::optional<Tensor> tensor_from_elements() const;
};

/// Written as `float[s1, 3]`, or `float[...]` when the rank is unknown.
std::string to_string(const Facts& facts);

}  // namespace sardonyx
