#include "graph/onnx/format/attributes.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx {

template <typename T>
const T& Attributes::get(std::string_view name, std::string_view expected) const {
    const auto entry = entries_.find(name);
    require(entry != entries_.end(), "attribute '{}' is missing", name);
    require(std::holds_alternative<T>(entry->second), "attribute '{}' must be {}", name, expected);
    return std::get<T>(entry->second);
}

std::int64_t Attributes::integer(std::string_view name) const {
    return get<std::int64_t>(name, "an integer");
}

std::int64_t Attributes::integer(std::string_view name, std::int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
    return has(name) ? integer(name) != 0 : fallback;
}

float Attributes::real(std::string_view name) const {
    return get<float>(name, "a float");
}

float Attributes::real(std::string_view name, float fallback) const {
    return has(name) ? real(name) : fallback;
}

std::string_view Attributes::text(std::string_view name) const {
    return get<std::string>(name, "a string");
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
    return has(name) ? text(name) : fallback;
}

const Integers& Attributes::integers(std::string_view name) const {
    return get<Integers>(name, "a list of integers");
}

const std::vector<float>& Attributes::reals(std::string_view name) const {
    return get<std::vector<float>>(name, "a list of floats");
}

const Tensor& Attributes::tensor(std::string_view name) const {
    return get<Tensor>(name, "a tensor");
}

const std::vector<std::string>& Attributes::texts(std::string_view name) const {
    return get<std::vector<std::string>>(name, "a list of strings");
}

ElementType Attributes::element_type(std::string_view name, ElementType fallback) const {
    return has(name) ? element_type_from_number(integer(name)) : fallback;
}

const ValueType& Attributes::type(std::string_view name) const {
    return get<ValueType>(name, "a type");
}

void Attributes::read(std::string_view name, std::string& field) const {
    if (has(name)) {
        field = text(name);
    }
}

void Attributes::read(std::string_view name, Integers& field) const {
    if (has(name)) {
        field = integers(name);
    }
}

void Attributes::read(std::string_view name, std::vector<float>& field) const {
    if (has(name)) {
        field = reals(name);
    }
}

void Attributes::read(std::string_view name, std::vector<std::string>& field) const {
    if (has(name)) {
        field = texts(name);
    }
}

size_t Attributes::position_among(std::string_view name, std::span<const std::string_view> choices) const {
    const auto found = std::ranges::find(choices, text(name));
    require(found != choices.end(), "attribute '{}' cannot be '{}'; it must be one of {}", name, text(name),
            fmt::format("{}", fmt::join(choices, ", ")));
    return static_cast<size_t>(found - choices.begin());
}

}  // namespace sardonyx
