#include "tools/onnx_run/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tools/onnx_run/elements.h"
#include "tools/onnx_run/narrow_float.h"

namespace onnx_run {
namespace {

using sardonyx::Tensor;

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

}  // namespace

std::optional<std::string> find_difference(const Tensor& actual, const Tensor& expected) {
    if (actual.type() != expected.type() || !std::ranges::equal(actual.shape(), expected.shape())) {
        return fmt::format("expected {}, got {}", type_and_shape(expected), type_and_shape(actual));
    }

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

}  // namespace onnx_run
