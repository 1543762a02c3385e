#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "graph/value_type.h"

// A struct lists its fields once, in a function beside it or beside its operator, and is then compared and printed:
//
//     inline auto fields_of(const TopKParameters& top) { return fields({{"axis", top.axis}, {"largest", top.largest}});
//     }
//
// A field is a number, a string, an enum, a tensor, a type, a subgraph, another listed struct, or an optional or a list
// of those. An enum gives the names of its values, in their order:
//
//     constexpr auto names_of(Rounding) { return names({"floor", "ceil"}); }
//
// Both functions belong in the namespace of their type.

namespace sardonyx {

class Graph;

/// A view of one field of a struct, whatever its type.
class Field {
public:
    template <typename T>
    Field(std::string_view name, const T& value);
    template <typename T>
    Field(std::string_view name, const T&& temporary) = delete;

    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] std::string text() const { return text_(value_); }

    /// Null unless the field is a subgraph.
    [[nodiscard]] Graph* subgraph() const { return subgraph_; }

    /// `other` is the same field of another struct.
    bool operator==(const Field& other) const { return equal_(value_, other.value_); }

private:
    std::string_view name_;
    const void* value_;
    bool (*equal_)(const void*, const void*);
    std::string (*text_)(const void*);
    Graph* subgraph_ = nullptr;
};

// NOLINTBEGIN(*-avoid-c-arrays): only these take their length from a braced list.
template <size_t kCount>
std::array<Field, kCount> fields(Field (&&listed)[kCount]) {
    return std::to_array(listed);
}

template <size_t kCount>
constexpr std::array<std::string_view, kCount> names(std::string_view (&&listed)[kCount]) {
    return std::to_array(listed);
}
// NOLINTEND(*-avoid-c-arrays)

template <typename T>
concept Listed = requires(const T& value) { fields_of(value); };

template <typename T>
concept NamedEnum = std::is_enum_v<T> && requires(T value) { names_of(value); };

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
    return names_of(value)[static_cast<size_t>(value)];
}

/// Written as `axis=1, perm=[1, 0]`, without subgraphs and without the fields that equal their `defaults`.
std::string describe_fields(std::span<const Field> listed, std::span<const Field> defaults);

namespace field_detail {

struct AnyMember {
    template <typename T>
    operator T() const;  // NOLINT(*-explicit-constructor)
};

template <typename T, size_t... kIndex>
constexpr bool takes_members(std::index_sequence<kIndex...> /*members*/) {
    return requires { T{(void(kIndex), AnyMember())...}; };
}

template <typename T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <typename T>
concept List = !std::convertible_to<T, std::string_view> && requires(const T& list) { list.begin() != list.end(); };

bool same_bits(double left, double right);
bool same_tensor(const Tensor& left, const Tensor& right);

std::string text_of_number(float number);
std::string text_of_number(double number);
std::string text_of_tensor(const Tensor& tensor);

template <typename T>
bool same(const T& left, const T& right) {
    if constexpr (Listed<T>) {
        // Nodes that differ only in a field that is left out would be merged.
        constexpr size_t kCount = std::tuple_size_v<decltype(fields_of(left))>;
        static_assert(!std::is_aggregate_v<T> || !takes_members<T>(std::make_index_sequence<kCount + 1>()),
                      "fields_of must list every field");
        return fields_of(left) == fields_of(right);
    } else if constexpr (Optional<T>) {
        return left && right ? same(*left, *right) : left.has_value() == right.has_value();
    } else if constexpr (List<T>) {
        return std::equal(left.begin(), left.end(), right.begin(), right.end(), same<std::iter_value_t<T>>);
    } else if constexpr (std::floating_point<T>) {
        return same_bits(left, right);
    } else if constexpr (std::same_as<T, Tensor>) {
        return same_tensor(left, right);
    } else {
        return left == right;
    }
}

template <typename T>
std::string text_of(const T& value);

template <List T>
std::string text_of_list(const T& list) {
    constexpr size_t kMaxShown = 24;
    if (list.size() > kMaxShown) {
        return "[" + std::to_string(list.size()) + " values]";
    }
    std::string text = "[";
    for (const auto& element : list) {
        text.append(text.size() > 1 ? ", " : "").append(text_of<std::iter_value_t<T>>(element));
    }
    return text + "]";
}

template <Listed T>
std::string text_of_fields(const T& value) {
    if constexpr (std::default_initializable<T>) {
        const T defaults = T();
        return describe_fields(fields_of(value), fields_of(defaults));
    } else {
        return describe_fields(fields_of(value), {});
    }
}

template <typename T>
std::string text_of(const T& value) {
    if constexpr (Listed<T>) {
        return "{" + text_of_fields(value) + "}";
    } else if constexpr (Optional<T>) {
        return value ? text_of(*value) : "none";
    } else if constexpr (List<T>) {
        return text_of_list(value);
    } else if constexpr (NamedEnum<T>) {
        return std::string(name_of(value));
    } else if constexpr (std::same_as<T, ElementType>) {
        return std::string(type_name(value));
    } else if constexpr (std::same_as<T, bool>) {
        return value ? "true" : "false";
    } else if constexpr (std::integral<T>) {
        return std::to_string(value);
    } else if constexpr (std::floating_point<T>) {
        return text_of_number(value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
        return std::string(value);
    } else if constexpr (std::same_as<T, Tensor>) {
        return text_of_tensor(value);
    } else if constexpr (std::same_as<T, std::shared_ptr<Graph>>) {
        return "graph";
    } else {
        return to_string(value);
    }
}

}  // namespace field_detail

template <typename T>
Field::Field(std::string_view name, const T& value)
    : name_(name),
      value_(&value),
      equal_([](const void* left, const void* right) {
          return field_detail::same(*static_cast<const T*>(left), *static_cast<const T*>(right));
      }),
      text_([](const void* field) { return field_detail::text_of(*static_cast<const T*>(field)); }) {
    if constexpr (std::same_as<T, std::shared_ptr<Graph>>) {
        subgraph_ = value.get();
    }
}

}  // namespace sardonyx
