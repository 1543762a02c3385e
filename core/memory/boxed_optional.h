#pragma once

#include <memory>
#include <optional>

namespace sardonyx {

/// A `std::optional` for a large value that is seldom there. It lies on the heap, where copies share it unchanged.
template <typename T>
class BoxedOptional {
public:
    BoxedOptional() = default;
    BoxedOptional(const T& value) : value_(std::make_shared<const T>(value)) {}
    BoxedOptional(const std::optional<T>& value) : value_(value ? std::make_shared<const T>(*value) : nullptr) {}

    operator std::optional<T>() const { return value_ ? std::optional(*value_) : std::nullopt; }

    explicit operator bool() const { return has_value(); }
    [[nodiscard]] bool has_value() const { return value_ != nullptr; }
    const T& operator*() const { return *value_; }
    const T* operator->() const { return value_.get(); }
    void reset() { value_.reset(); }

    bool operator==(const BoxedOptional& other) const { return equals(other); }
    bool operator==(const std::optional<T>& other) const { return equals(other); }

private:
    [[nodiscard]] bool equals(const auto& other) const {
        return has_value() == other.has_value() && (!has_value() || *value_ == *other);
    }

    std::shared_ptr<const T> value_;
};

}  // namespace sardonyx
