#include "graph/onnx/lowering/ml/attribute_lists.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx::ml {
namespace {

Tensor list_as_tensor(const Attributes& attributes, std::string_view name) {
    const Attribute& list = attributes.entries().find(name)->second;
    if (const auto* integers = std::get_if<Integers>(&list)) {
        return integer_vector(*integers);
    }
    if (const auto* reals = std::get_if<std::vector<float>>(&list)) {
        return Tensor::borrow({std::ssize(*reals)}, *reals).clone();
    }
    if (const auto* texts = std::get_if<std::vector<std::string>>(&list)) {
        return string_vector(*texts);
    }
    const Tensor& tensor = attributes.tensor(name);
    if (tensor.type() == ElementType::kString) {
        return string_vector(tensor.values<std::string>());
    }
    // A copy, because the attribute may lie in the model's file.
    return reshaped(tensor, {static_cast<int64_t>(tensor.element_count())}).clone();
}

}  // namespace

std::optional<Tensor> find_list(const Attributes& attributes, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (attributes.has(name)) {
            if (Tensor list = list_as_tensor(attributes, name); list.element_count() > 0) {
                return list;
            }
        }
    }
    return std::nullopt;
}

Tensor required_list(const Attributes& attributes, std::initializer_list<std::string_view> names) {
    const std::optional<Tensor> list = find_list(attributes, names);
    if (!list) {
        fail(ErrorCode::kInvalidArgument, "attribute '{}' is missing or empty",
             fmt::format("{}", fmt::join(names, "' or '")));
    }
    return *list;
}

std::vector<double> numbers_in(const Attributes& attributes, std::initializer_list<std::string_view> names) {
    const std::optional<Tensor> list = find_list(attributes, names);
    return list ? to_doubles(*list) : std::vector<double>();
}

std::vector<int64_t> integers_in(const Attributes& attributes, std::string_view name) {
    const std::optional<Tensor> list = find_list(attributes, {name});
    return list ? to_integers(*list) : std::vector<int64_t>();
}

Tensor string_vector(std::span<const std::string> elements) {
    Tensor vector(ElementType::kString, {std::ssize(elements)});
    std::ranges::copy(elements, vector.mutable_values<std::string>().begin());
    return vector;
}

Edge* constant_of(std::span<const double> numbers, ElementType type, ShapeArgument shape, Builder& builder) {
    return builder.constant(tensor_from_doubles(type, shape, numbers));
}

}  // namespace sardonyx::ml
