#include "core/tensor/tensor_elements.h"

#include <algorithm>
#include <cstring>

#include "core/memory/memory_account.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/tensor_ownership.h"
#include "core/tensor/type_dispatch.h"

namespace sardonyx {
namespace {

template <typename Wanted>
std::vector<Wanted> read_elements(const Tensor& tensor) {
    // Such lists are meant to be short, and a run that is given a long one should be refused before it is made.
    const MemoryCharge room(tensor.element_count() * sizeof(Wanted), "a list");
    std::vector<Wanted> result(tensor.element_count());
    const Tensor source = aligned(tensor);
    visit_type(tensor.type(), [&]<typename Stored>(std::type_identity<Stored>) {
        const auto* elements = static_cast<const Stored*>(source.data());
        std::transform(elements, elements + result.size(), result.begin(), convert_number<Wanted, Stored>);
    });
    return result;
}

template <typename Given>
Tensor write_elements(ElementType type, ShapeArgument shape, std::span<const Given> elements) {
    Tensor result = Tensor::uninitialized(type, shape);
    require(result.element_count() == elements.size(), "a tensor of {} elements was given {}", result.element_count(),
            elements.size());
    visit_type(type, [&]<typename Stored>(std::type_identity<Stored>) {
        std::ranges::transform(elements, static_cast<Stored*>(result.mutable_data()), convert_number<Stored, Given>);
    });
    return result;
}

}  // namespace

Geometry geometry_of(const Tensor& tensor) {
    return Geometry::dense(tensor.type(), Shape(tensor.shape()));
}

std::vector<int64_t> to_integers(const Tensor& tensor) {
    return read_elements<int64_t>(tensor);
}

std::vector<double> to_doubles(const Tensor& tensor) {
    return read_elements<double>(tensor);
}

Tensor tensor_from_integers(ElementType type, ShapeArgument shape, std::span<const int64_t> elements) {
    return write_elements(type, shape, elements);
}

Tensor tensor_from_doubles(ElementType type, ShapeArgument shape, std::span<const double> elements) {
    return write_elements(type, shape, elements);
}

Tensor integer_vector(std::span<const int64_t> elements) {
    return tensor_from_integers(ElementType::kInt64, {std::ssize(elements)}, elements);
}

Tensor scalar_tensor(ElementType type, double element) {
    return tensor_from_doubles(type, {}, {&element, 1});
}

Tensor reshaped(const Tensor& tensor, ShapeArgument shape) {
    if (const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(tensor)) {
        return TensorOwnership::in_file(tensor.type(), shape, part);
    }
    return Tensor::borrow(tensor.type(), shape, tensor.data(), tensor.byte_size(), std::make_shared<Tensor>(tensor));
}

Tensor aligned(const Tensor& tensor) {
    if (TensorOwnership::file_part(tensor) != nullptr) {
        return tensor;
    }
    const size_t alignment = std::clamp<size_t>(element_size(tensor.type()), 1, alignof(int64_t));
    return reinterpret_cast<std::uintptr_t>(tensor.data()) % alignment == 0 ? tensor : tensor.clone();
}

bool identical(const Tensor& left, const Tensor& right) {
    if (left.type() != right.type() || !std::ranges::equal(left.shape(), right.shape())) {
        return false;
    }
    if (left.type() == ElementType::kString) {
        return std::ranges::equal(left.values<std::string>(), right.values<std::string>());
    }
    return left.byte_size() == 0 || std::memcmp(left.data(), right.data(), left.byte_size()) == 0;
}

}  // namespace sardonyx
