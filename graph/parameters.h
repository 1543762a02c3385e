#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "graph/fields.h"

namespace sardonyx {

using Integers = std::vector<std::int64_t>;

struct NamedSubgraph {
    std::string_view name;
    Graph* graph;
};

/// What a node needs to know besides its inputs: one struct of its operator's choosing, or nothing. The struct never
/// changes, so copies share it.
class Parameters {
public:
    Parameters() = default;

    template <Listed T>
    Parameters(T value) : held_(std::make_shared<const Holder<T>>(std::move(value))) {}  // NOLINT(*-explicit-*)

    /// Null if there is no struct, or one of another type.
    template <typename T>
    [[nodiscard]] const T* find() const {
        return held_ != nullptr && *held_->type == typeid(T) ? static_cast<const T*>(held_->address) : nullptr;
    }

    /// Throws an internal error where `find` gives null.
    template <typename T>
    [[nodiscard]] const T& as() const {
        const T* value = find<T>();
        if (value == nullptr) {
            fail_type(typeid(T));
        }
        return *value;
    }

    [[nodiscard]] bool empty() const { return held_ == nullptr; }

    [[nodiscard]] std::vector<NamedSubgraph> subgraphs() const;

    /// Written as `axis=1, perm=[1, 0]`, without subgraphs and without the fields that have their defaults.
    [[nodiscard]] std::string text() const { return held_ != nullptr ? held_->text() : ""; }

    bool operator==(const Parameters& other) const;

private:
    struct Held {
        Held(const std::type_info& held_type, const void* held_address) : type(&held_type), address(held_address) {}
        Held(const Held&) = delete;
        Held& operator=(const Held&) = delete;
        virtual ~Held() = default;

        [[nodiscard]] virtual bool equals(const void* other) const = 0;
        [[nodiscard]] virtual std::string text() const = 0;
        [[nodiscard]] virtual std::vector<NamedSubgraph> subgraphs() const = 0;

        const std::type_info* type;
        const void* address;
    };

    template <typename T>
    struct Holder final : Held {
        explicit Holder(T given) : Held(typeid(T), &value), value(std::move(given)) {}

        [[nodiscard]] bool equals(const void* other) const override {
            return field_detail::same(value, *static_cast<const T*>(other));
        }
        [[nodiscard]] std::string text() const override { return field_detail::text_of_fields(value); }
        [[nodiscard]] std::vector<NamedSubgraph> subgraphs() const override { return subgraphs_in(fields_of(value)); }

        T value;
    };

    static std::vector<NamedSubgraph> subgraphs_in(std::span<const Field> listed);
    [[noreturn]] void fail_type(const std::type_info& wanted) const;

    std::shared_ptr<const Held> held_;
};

}  // namespace sardonyx
