#include "graph/facts.h"

#include <fmt/core.h>

#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx {

Facts Facts::of(const Tensor& tensor) {
    return {.type = tensor.type(), .shape = to_dims(tensor.shape()), .constant = tensor};
}

Facts Facts::without_symbols() const {
    Facts plain{.type = type, .shape = shape, .container = container};
    for (size_t axis = 0; axis < rank().value_or(0); ++axis) {
        (*plain.shape)[axis] = (*shape)[axis].is_fixed() ? (*shape)[axis] : Dim();
    }
    return plain;
}

std::optional<size_t> Facts::rank() const {
    return shape ? std::optional(shape->size()) : std::nullopt;
}

Dim Facts::dim(int64_t axis) const {
    if (!shape) {
        return {};
    }
    const auto axes = static_cast<int64_t>(shape->size());
    return axis >= -axes && axis < axes ? (*shape)[normalize_axis(axis, shape->size())] : Dim();
}

std::optional<double> Facts::single_number() const {
    if (!constant || constant->element_count() != 1 || !is_computable(type)) {
        return std::nullopt;
    }
    return to_doubles(*constant).front();
}

std::optional<Dims> Facts::symbolic_elements() const {
    if (elements) {
        return elements;
    }
    const bool has_whole_numbers = is_integer(type) || type == ElementType::kBool;
    const Dim count = shape && has_whole_numbers ? product(*shape) : Dim();
    if (!count.is_fixed() || count.value() > static_cast<int64_t>(kMaxRank)) {
        return std::nullopt;
    }
    return constant ? to_dims(to_integers(*constant)) : Dims(static_cast<size_t>(count.value()));
}

std::optional<Tensor> Facts::tensor_from_elements() const {
    if (!elements || !shape) {
        return std::nullopt;
    }
    const std::optional<Shape> values = to_shape(*elements);
    const std::optional<Shape> sizes = to_shape(*shape);
    if (!values || !sizes) {
        return std::nullopt;
    }
    return tensor_from_integers(type, *sizes, *values);
}

std::string to_string(const Facts& facts) {
    if (!facts.container.is_tensor()) {
        return to_string(facts.value_type());
    }
    return fmt::format("{}{}", type_name(facts.type), facts.shape ? to_string(*facts.shape) : "[...]");
}

}  // namespace sardonyx
