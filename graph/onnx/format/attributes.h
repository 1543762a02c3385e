#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/parameters.h"

namespace sardonyx {

using Attribute = std::variant<std::int64_t, float, std::string, Integers, std::vector<float>, std::vector<std::string>,
                               Tensor, ValueType>;

/// The attributes of a file's node, but for its subgraphs. A getter throws when the attribute has another type, or is
/// absent and has no fallback.
class Attributes {
public:
    using Map = std::map<std::string, Attribute, std::less<>>;

    Attributes() = default;
    Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

    [[nodiscard]] bool has(std::string_view name) const { return entries_.contains(name); }
    void set(const std::string& name, const Attribute& value) { entries_.insert_or_assign(name, value); }

    [[nodiscard]] std::int64_t integer(std::string_view name) const;
    [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t fallback) const;
    [[nodiscard]] bool flag(std::string_view name, bool fallback = false) const;
    [[nodiscard]] float real(std::string_view name) const;
    [[nodiscard]] float real(std::string_view name, float fallback) const;
    [[nodiscard]] std::string_view text(std::string_view name) const;
    [[nodiscard]] std::string_view text(std::string_view name, std::string_view fallback) const;
    [[nodiscard]] const Integers& integers(std::string_view name) const;
    [[nodiscard]] const std::vector<float>& reals(std::string_view name) const;
    [[nodiscard]] const std::vector<std::string>& texts(std::string_view name) const;
    [[nodiscard]] const Tensor& tensor(std::string_view name) const;
    [[nodiscard]] ElementType element_type(std::string_view name, ElementType fallback) const;
    [[nodiscard]] const ValueType& type(std::string_view name) const;

    /// Throws if the attribute is none of the enum's names.
    template <NamedEnum Enum>
    [[nodiscard]] Enum choice(std::string_view name) const {
        return static_cast<Enum>(position_among(name, names_of(Enum())));
    }

    template <NamedEnum Enum>
    [[nodiscard]] Enum choice(std::string_view name, Enum fallback) const {
        return has(name) ? choice<Enum>(name) : fallback;
    }

    /// Overwrites a field with the attribute, if there is one. So a default is written only in its struct.
    void read(std::string_view name, std::int64_t& field) const { field = integer(name, field); }
    void read(std::string_view name, bool& field) const { field = flag(name, field); }
    void read(std::string_view name, float& field) const { field = real(name, field); }
    void read(std::string_view name, double& field) const { field = has(name) ? real(name) : field; }
    void read(std::string_view name, std::string& field) const;
    void read(std::string_view name, Integers& field) const;
    void read(std::string_view name, std::vector<float>& field) const;
    void read(std::string_view name, std::vector<std::string>& field) const;

    template <NamedEnum Enum>
    void read(std::string_view name, Enum& field) const {
        field = choice(name, field);
    }

    template <typename T>
    void read(std::string_view name, std::optional<T>& field) const {
        if (has(name)) {
            read(name, field.emplace());
        }
    }

    [[nodiscard]] const Map& entries() const { return entries_; }

private:
    template <typename T>
    const T& get(std::string_view name, std::string_view expected) const;

    [[nodiscard]] size_t position_among(std::string_view name, std::span<const std::string_view> choices) const;

    Map entries_;
};

}  // namespace sardonyx
