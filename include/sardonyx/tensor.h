#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>

#include "sardonyx/element_type.h"
#include "sardonyx/export.h"

namespace sardonyx {

/// Where a tensor's elements are. Later releases may add kinds.
struct Device {
    enum class Kind : std::uint8_t { kCpu = 0, kCuda = 1 };

    Kind kind = Kind::kCpu;
    int index = 0;

    bool operator==(const Device&) const = default;
};

/// A shape as an argument: a braced list, a vector, an array or a span. It refers to its source, so do not keep one.
class ShapeArgument : public std::span<const std::int64_t> {
public:
    using span::span;
    ShapeArgument(span dims) : span(dims) {}
    ShapeArgument(std::initializer_list<std::int64_t> dims) : span(dims.begin(), dims.size()) {}
};

/// A dense, row-major array. A `Tensor` is a handle: copies share their elements, and `clone` makes new ones.
class SARDONYX_API Tensor {
public:
    /// A tensor of zeros, or of empty strings.
    Tensor(ElementType type, ShapeArgument shape);

    /// A tensor whose elements the caller is about to write.
    static Tensor uninitialized(ElementType type, ShapeArgument shape);

    /// Refers to the caller's memory without copying it. The memory must outlive the tensor and its copies, which
    /// keep `owner` alive for that purpose. Memory borrowed through a const pointer is never written.
    static Tensor borrow(ElementType type, ShapeArgument shape, const void* data, std::size_t byte_size,
                         std::shared_ptr<const void> owner = nullptr);
    static Tensor borrow(ElementType type, ShapeArgument shape, void* data, std::size_t byte_size,
                         std::shared_ptr<const void> owner = nullptr);

    /// The same for memory on any device. Work that writes to it must have finished, or be on the session's stream.
    static Tensor borrow(ElementType type, ShapeArgument shape, Device device, void* data, std::size_t byte_size,
                         std::shared_ptr<const void> owner = nullptr);

    /// Refers to the elements of a vector, array or span.
    template <std::ranges::contiguous_range Range>
        requires std::ranges::borrowed_range<Range>
    static Tensor borrow(ShapeArgument shape, Range&& elements) {
        using Element = std::ranges::range_value_t<Range>;
        const std::span view(elements);
        return borrow(kElementTypeOf<Element>, shape, view.data(), view.size_bytes());
    }

    // There are no move operations, so that no tensor is ever left without storage.
    Tensor(const Tensor&) = default;
    Tensor& operator=(const Tensor&) = default;
    ~Tensor() = default;

    /// For a tensor in host memory.
    [[nodiscard]] Tensor clone() const;

    /// A copy in new memory on any device, from any device.
    [[nodiscard]] Tensor copy_to(Device device) const;

    [[nodiscard]] ElementType type() const noexcept;
    [[nodiscard]] std::span<const std::int64_t> shape() const noexcept;
    [[nodiscard]] std::size_t element_count() const noexcept;
    [[nodiscard]] Device device() const noexcept;

    /// The elements as bytes, on the tensor's device. Those of a string tensor are `std::string` objects.
    [[nodiscard]] std::size_t byte_size() const noexcept;
    [[nodiscard]] const void* data() const;
    [[nodiscard]] void* mutable_data();

    /// The elements, after a check that `T` is their type and that they are in host memory.
    template <typename T>
    [[nodiscard]] std::span<const T> values() const {
        require_type(kElementTypeOf<T>);
        return {static_cast<const T*>(data()), element_count()};
    }

    template <typename T>
    [[nodiscard]] std::span<T> mutable_values() {
        require_type(kElementTypeOf<T>);
        return {static_cast<T*>(mutable_data()), element_count()};
    }

private:
    friend struct TensorOwnership;
    struct Storage;

    explicit Tensor(std::shared_ptr<Storage> storage) noexcept;
    void require_type(ElementType wanted) const;

    std::shared_ptr<Storage> storage_;
};

}  // namespace sardonyx
