#include "tools/onnx_run/values/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "tools/onnx_run/values/elements.h"

namespace onnx_run {
namespace {

using sardonyx::Value;

constexpr std::size_t kElementsShown = 10;
constexpr std::size_t kMembersShown = 3;

std::string describe_range(const sardonyx::Tensor& tensor) {
    std::optional<Element> least;
    std::optional<Element> greatest;
    double sum = 0;
    std::size_t nan_count = 0;
    for (std::size_t index = 0; index < tensor.element_count(); ++index) {
        const Element element = element_at(tensor, index);
        const double number = to_double(element);
        if (std::isnan(number)) {
            ++nan_count;
            continue;
        }
        least = std::min(least.value_or(element), element);
        greatest = std::max(greatest.value_or(element), element);
        sum += number;
    }
    if (!least || !greatest) {
        return "all NaN";
    }
    const double mean = sum / static_cast<double>(tensor.element_count() - nan_count);
    return fmt::format("min {}, max {}, mean {}{}", to_string(*least), to_string(*greatest), to_string(mean),
                       nan_count != 0 ? fmt::format(", {} NaN", nan_count) : "");
}

/// What `show` gives for the first few of `count` indices.
template <typename Show>
std::string list_first(std::size_t count, const Show& show) {
    std::string text;
    for (std::size_t index = 0; index < std::min(count, kElementsShown); ++index) {
        text += (index == 0 ? "" : ", ") + show(index);
    }
    return count > kElementsShown ? text + ", ..." : text;
}

std::string summarize_tensor(const sardonyx::Tensor& tensor, const std::string& indent) {
    const auto show = [&](std::size_t index) { return to_string(element_at(tensor, index)); };
    std::string text = fmt::format("{}[{}]\n", indent, list_first(tensor.element_count(), show));
    if (tensor.element_count() > kElementsShown && tensor.type() != sardonyx::ElementType::kString) {
        text += fmt::format("{}{}\n", indent, describe_range(tensor));
    }
    return text;
}

std::string summarize_sequence(std::span<const Value> members, const std::string& indent) {
    std::string text;
    for (std::size_t index = 0; index < std::min(members.size(), kMembersShown); ++index) {
        text += fmt::format("{}{}: {}\n{}", indent, index, type_and_shape(members[index]),
                            summarize_elements(members[index], indent + "  "));
    }
    return members.size() > kMembersShown ? fmt::format("{}{}...\n", text, indent) : text;
}

std::string summarize_map(const Value& map, const std::string& indent) {
    const auto show = [&](std::size_t index) {
        return to_string(element_at(map.map_keys(), index)) + ": " + to_string(element_at(map.map_values(), index));
    };
    return fmt::format("{}{{{}}}\n", indent, list_first(map.map_keys().element_count(), show));
}

}  // namespace

std::string summarize_range(const Value& value) {
    const bool has_numbers = value.kind() == Value::Kind::kTensor && value.tensor().element_count() > 0 &&
                             value.tensor().type() != sardonyx::ElementType::kString;
    return type_and_shape(value) + (has_numbers ? ", " + describe_range(value.tensor()) : "");
}

std::string summarize_elements(const Value& value, const std::string& indent) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return summarize_tensor(value.tensor(), indent);
        case Value::Kind::kSequence:
            return summarize_sequence(value.elements(), indent);
        case Value::Kind::kMap:
            return summarize_map(value, indent);
        default:
            return "";
    }
}

}  // namespace onnx_run
