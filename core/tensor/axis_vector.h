#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <span>

namespace sardonyx {

inline constexpr std::size_t kMaxRank = 12;

[[noreturn]] void fail_rank_limit();

/// One element for each axis of a tensor, held inline so that planning and running never allocate for a shape.
template <typename T>
class AxisVector {
public:
    using value_type = T;

    AxisVector() = default;
    explicit AxisVector(std::size_t size, const T& value = T()) { resize(size, value); }
    AxisVector(std::initializer_list<T> elements) { append(elements); }
    explicit AxisVector(std::span<const T> elements) { append(elements); }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }

    [[nodiscard]] T* data() { return elements_.data(); }
    [[nodiscard]] const T* data() const { return elements_.data(); }
    [[nodiscard]] T* begin() { return data(); }
    [[nodiscard]] const T* begin() const { return data(); }
    [[nodiscard]] T* end() { return data() + size_; }
    [[nodiscard]] const T* end() const { return data() + size_; }

    T& operator[](std::size_t axis) { return elements_[axis]; }
    const T& operator[](std::size_t axis) const { return elements_[axis]; }
    [[nodiscard]] T& back() { return elements_[size_ - 1]; }
    [[nodiscard]] const T& back() const { return elements_[size_ - 1]; }

    /// The axes from `first` up to but not including `last`.
    [[nodiscard]] AxisVector slice(std::size_t first, std::size_t last) const {
        return AxisVector(std::span<const T>(data() + first, last - first));
    }
    [[nodiscard]] AxisVector from(std::size_t first) const { return slice(first, size_); }

    void push_back(const T& value) {
        if (size_ == kMaxRank) {
            fail_rank_limit();
        }
        elements_[size_++] = value;
    }

    void pop_back() { --size_; }

    template <typename Range>
    void append(const Range& values) {
        for (const auto& value : values) {
            push_back(value);
        }
    }

    void insert(std::size_t axis, const T& value) {
        push_back(value);
        std::rotate(begin() + axis, end() - 1, end());
    }

    void erase(std::size_t axis) {
        std::rotate(begin() + axis, begin() + axis + 1, end());
        --size_;
    }

    void resize(std::size_t size, const T& value = T()) {
        while (size_ < size) {
            push_back(value);
        }
        size_ = size;
    }

    bool operator==(const AxisVector& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

private:
    std::array<T, kMaxRank> elements_{};
    std::size_t size_ = 0;
};

}  // namespace sardonyx
