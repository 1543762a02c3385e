#include "graph/fields.h"

#include <fmt/format.h>

#include <bit>

#include "core/tensor/tensor_elements.h"
#include "graph/facts.h"

namespace sardonyx {

std::string describe_fields(std::span<const Field> listed, std::span<const Field> defaults) {
    std::string text;
    for (size_t index = 0; index < listed.size(); ++index) {
        const Field& field = listed[index];
        const bool is_default = index < defaults.size() && field == defaults[index];
        if (!is_default && field.subgraph() == nullptr) {
            text += fmt::format("{}{}={}", text.empty() ? "" : ", ", field.name(), field.text());
        }
    }
    return text;
}

namespace field_detail {

bool same_bits(double left, double right) {
    return std::bit_cast<std::uint64_t>(left) == std::bit_cast<std::uint64_t>(right);
}

bool same_tensor(const Tensor& left, const Tensor& right) {
    return identical(left, right);
}

std::string text_of_number(float number) {
    return fmt::format("{}", number);
}

std::string text_of_number(double number) {
    return fmt::format("{}", number);
}

std::string text_of_tensor(const Tensor& tensor) {
    return to_string(Facts::of(tensor));
}

}  // namespace field_detail
}  // namespace sardonyx
