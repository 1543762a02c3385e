#include "tools/onnx_run/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>

#include "tools/onnx_run/elements.h"

namespace onnx_run {
namespace {

constexpr std::size_t kElementsShown = 10;

/// NaN for a string.
double to_double(const Element& element) {
    const auto convert = []<typename T>(T value) -> double {
        if constexpr (std::is_arithmetic_v<T>) {
            return static_cast<double>(value);
        } else {
            return std::nan("");
        }
    };
    return std::visit(convert, element);
}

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

}  // namespace

std::string summarize_elements(const sardonyx::Tensor& tensor) {
    std::string text = "  [";
    for (std::size_t index = 0; index < std::min(tensor.element_count(), kElementsShown); ++index) {
        text += (index == 0 ? "" : ", ") + to_string(element_at(tensor, index));
    }
    if (tensor.element_count() <= kElementsShown) {
        return text + "]\n";
    }
    text += ", ...]\n";
    return tensor.type() == sardonyx::ElementType::kString ? text
                                                           : fmt::format("{}  {}\n", text, describe_range(tensor));
}

}  // namespace onnx_run
