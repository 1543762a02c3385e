#include "graph/attributes.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"
#include "graph/facts.h"

namespace sardonyx {
namespace {

struct SameValue {
    bool operator()(const Tensor& left, const Tensor& right) const { return identical(left, right); }

    template <typename Left, typename Right>
    bool operator()(const Left& left, const Right& right) const {
        if constexpr (std::is_same_v<Left, Right>) {
            return left == right;
        } else {
            return false;
        }
    }
};

struct Describe {
    std::string operator()(const Tensor& tensor) const { return to_string(Facts::of(tensor)); }
    std::string operator()(const ValueType& type) const { return to_string(type); }
    std::string operator()(const std::shared_ptr<Graph>& /*graph*/) const { return "graph"; }

    template <typename T>
    std::string operator()(const std::vector<T>& list) const {
        constexpr size_t kMaxShown = 24;
        return list.size() > kMaxShown ? fmt::format("[{} values]", list.size()) : fmt::format("{}", list);
    }

    template <typename T>
    std::string operator()(const T& value) const {
        return fmt::format("{}", value);
    }
};

}  // namespace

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

Graph& Attributes::graph(std::string_view name) const {
    return *get<std::shared_ptr<Graph>>(name, "a graph");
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

std::vector<Graph*> Attributes::graphs() const {
    std::vector<Graph*> found;
    for (const auto& [name, value] : entries_) {
        if (const auto* subgraph = std::get_if<std::shared_ptr<Graph>>(&value)) {
            found.push_back(subgraph->get());
        }
    }
    return found;
}

bool Attributes::operator==(const Attributes& other) const {
    return std::ranges::equal(entries_, other.entries_, [](const auto& left, const auto& right) {
        return left.first == right.first && std::visit(SameValue(), left.second, right.second);
    });
}

std::string to_string(const Attributes& attributes) {
    std::vector<std::string> entries;
    for (const auto& [name, value] : attributes.entries()) {
        entries.push_back(name + "=" + std::visit(Describe(), value));
    }
    return fmt::format("{}", fmt::join(entries, ", "));
}

}  // namespace sardonyx
