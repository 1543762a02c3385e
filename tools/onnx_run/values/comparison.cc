#include "tools/onnx_run/values/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "core/tensor/float_format.h"
#include "tools/onnx_run/values/closeness.h"
#include "tools/onnx_run/values/elements.h"

namespace onnx_run {
namespace {

using sardonyx::FloatFormat;
using sardonyx::Tensor;
using sardonyx::Value;

std::vector<std::size_t> coordinates_of(std::size_t index, std::span<const std::int64_t> shape) {
    std::vector<std::size_t> coordinates(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        coordinates[axis] = index % static_cast<std::size_t>(shape[axis]);
        index /= static_cast<std::size_t>(shape[axis]);
    }
    return coordinates;
}

std::string contrast(const Element& actual, const Element& expected) {
    // Under a tight tolerance, six digits may not tell two floats apart.
    if (std::holds_alternative<double>(actual) && to_string(actual) == to_string(expected)) {
        return fmt::format("expected {}, got {}", std::get<double>(expected), std::get<double>(actual));
    }
    return fmt::format("expected {}, got {}", to_string(expected), to_string(actual));
}

}  // namespace

void Tolerance::declare(Flags& flags) {
    flags.amount("--rtol", "X", relative, "The relative tolerance of floats (default: 1e-3)");
    flags.amount("--atol", "X", absolute, "The absolute tolerance, which is added to it (default: 1e-5)");
}

bool Comparison::agree(const Tensor& actual, std::size_t actual_index, const Tensor& expected,
                       std::size_t expected_index) {
    const Element actual_element = element_at(actual, actual_index);
    const Element expected_element = element_at(expected, expected_index);
    if (!std::holds_alternative<double>(expected_element)) {
        return actual_element == expected_element;
    }
    const double got = std::get<double>(actual_element);
    const double wanted = std::get<double>(expected_element);
    if (std::isfinite(got) && std::isfinite(wanted)) {
        max_absolute_error_ = std::max(max_absolute_error_, std::abs(got - wanted));
    }
    if (is_within(got, wanted, tolerance_.absolute + tolerance_.relative * std::abs(wanted))) {
        return true;
    }
    const FloatFormat* format = FloatFormat::of(expected.type());
    return format != nullptr && is_within(got, wanted, format->spacing_at(wanted));
}

std::optional<std::string> Comparison::compare_tensors(const Tensor& actual, const Tensor& expected) {
    std::size_t wrong_count = 0;
    std::size_t first_wrong = 0;
    for (std::size_t index = expected.element_count(); index-- > 0;) {
        if (!agree(actual, index, expected, index)) {
            ++wrong_count;
            first_wrong = index;
        }
    }
    if (wrong_count == 0) {
        return std::nullopt;
    }
    return fmt::format("{} of {} elements differ, the first at [{}]: {}", wrong_count, expected.element_count(),
                       fmt::join(coordinates_of(first_wrong, expected.shape()), ", "),
                       contrast(element_at(actual, first_wrong), element_at(expected, first_wrong)));
}

std::optional<std::string> Comparison::compare_sequences(const Value& actual, const Value& expected) {
    for (std::size_t index = 0; index < expected.elements().size(); ++index) {
        if (const auto difference = find_difference(actual.elements()[index], expected.elements()[index])) {
            return fmt::format("member {}: {}", index, *difference);
        }
    }
    return std::nullopt;
}

std::optional<std::string> Comparison::compare_maps(const Value& actual, const Value& expected) {
    const std::size_t count = expected.map_keys().element_count();
    std::map<Element, std::size_t> positions;
    for (std::size_t index = 0; index < count; ++index) {
        positions[element_at(actual.map_keys(), index)] = index;
    }
    for (std::size_t index = 0; index < count; ++index) {
        const Element key = element_at(expected.map_keys(), index);
        const auto entry = positions.find(key);
        if (entry == positions.end()) {
            return fmt::format("key {} is missing", to_string(key));
        }
        if (!agree(actual.map_values(), entry->second, expected.map_values(), index)) {
            return fmt::format(
                "key {}: {}", to_string(key),
                contrast(element_at(actual.map_values(), entry->second), element_at(expected.map_values(), index)));
        }
    }
    return std::nullopt;
}

std::optional<std::string> Comparison::find_difference(const Value& actual, const Value& expected) {
    if (type_and_shape(actual) != type_and_shape(expected)) {
        return fmt::format("expected {}, got {}", type_and_shape(expected), type_and_shape(actual));
    }
    switch (expected.kind()) {
        case Value::Kind::kTensor:
            return compare_tensors(actual.tensor(), expected.tensor());
        case Value::Kind::kSequence:
            return compare_sequences(actual, expected);
        case Value::Kind::kMap:
            return compare_maps(actual, expected);
        default:
            return std::nullopt;
    }
}

}  // namespace onnx_run
