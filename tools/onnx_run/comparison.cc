#include "tools/onnx_run/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "tools/onnx_run/elements.h"
#include "tools/onnx_run/narrow_float.h"

namespace onnx_run {
namespace {

using sardonyx::Tensor;
using sardonyx::Value;

constexpr double kRelativeTolerance = 1e-3;
constexpr double kAbsoluteTolerance = 1e-5;

bool floats_agree(double actual, double expected, const NarrowFloat* format) {
    if (!std::isfinite(actual) || !std::isfinite(expected)) {
        return actual == expected || (std::isnan(actual) && std::isnan(expected));
    }
    const double last_place = format != nullptr ? format->spacing_at(expected) : 0;
    const double tolerance = kAbsoluteTolerance + kRelativeTolerance * std::abs(expected);
    return std::abs(actual - expected) <= std::max(tolerance, last_place);
}

bool elements_agree(const Element& actual, const Element& expected, const NarrowFloat* format) {
    if (const auto* real = std::get_if<double>(&expected)) {
        return floats_agree(std::get<double>(actual), *real, format);
    }
    return actual == expected;
}

std::vector<std::size_t> coordinates_of(std::size_t index, std::span<const std::int64_t> shape) {
    std::vector<std::size_t> coordinates(shape.size());
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        coordinates[axis] = index % static_cast<std::size_t>(shape[axis]);
        index /= static_cast<std::size_t>(shape[axis]);
    }
    return coordinates;
}

std::optional<std::string> find_tensor_difference(const Tensor& actual, const Tensor& expected) {
    const NarrowFloat* format = NarrowFloat::of(expected.type());
    std::size_t wrong_count = 0;
    std::size_t first_wrong = 0;
    for (std::size_t index = expected.element_count(); index-- > 0;) {
        if (!elements_agree(element_at(actual, index), element_at(expected, index), format)) {
            ++wrong_count;
            first_wrong = index;
        }
    }
    if (wrong_count == 0) {
        return std::nullopt;
    }
    return fmt::format("{} of {} elements differ, the first at [{}]: expected {}, got {}", wrong_count,
                       expected.element_count(), fmt::join(coordinates_of(first_wrong, expected.shape()), ", "),
                       to_string(element_at(expected, first_wrong)), to_string(element_at(actual, first_wrong)));
}

std::optional<std::string> find_sequence_difference(std::span<const Value> actual, std::span<const Value> expected) {
    for (std::size_t index = 0; index < expected.size(); ++index) {
        if (const auto difference = find_difference(actual[index], expected[index])) {
            return fmt::format("member {}: {}", index, *difference);
        }
    }
    return std::nullopt;
}

std::optional<std::string> find_map_difference(const Value& actual, const Value& expected) {
    const std::size_t count = expected.map_keys().element_count();
    std::map<Element, Element> entries;
    for (std::size_t index = 0; index < count; ++index) {
        entries[element_at(actual.map_keys(), index)] = element_at(actual.map_values(), index);
    }
    for (std::size_t index = 0; index < count; ++index) {
        const Element key = element_at(expected.map_keys(), index);
        const Element wanted = element_at(expected.map_values(), index);
        const auto entry = entries.find(key);
        if (entry == entries.end()) {
            return fmt::format("key {} is missing", to_string(key));
        }
        if (!elements_agree(entry->second, wanted, NarrowFloat::of(expected.map_values().type()))) {
            return fmt::format("key {}: expected {}, got {}", to_string(key), to_string(wanted),
                               to_string(entry->second));
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> find_difference(const Value& actual, const Value& expected) {
    if (type_and_shape(actual) != type_and_shape(expected)) {
        return fmt::format("expected {}, got {}", type_and_shape(expected), type_and_shape(actual));
    }
    switch (expected.kind()) {
        case Value::Kind::kTensor:
            return find_tensor_difference(actual.tensor(), expected.tensor());
        case Value::Kind::kSequence:
            return find_sequence_difference(actual.elements(), expected.elements());
        case Value::Kind::kMap:
            return find_map_difference(actual, expected);
        default:
            return std::nullopt;
    }
}

}  // namespace onnx_run
