#include "tools/onnx_run/inputs/random_inputs.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <random>

#include "core/tensor/float_format.h"
#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/elements.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::FloatFormat;
using sardonyx::NamedValue;
using sardonyx::Tensor;
using sardonyx::ValueInfo;

std::int64_t size_of_axis_named(const std::string& name, std::span<const NamedValue> given,
                                std::span<const ValueInfo> declared) {
    for (const NamedValue& input : given) {
        const ValueInfo* info = find_declared(declared, input.name);
        if (name.empty() || info == nullptr || !info->shape) {
            continue;
        }
        const std::span<const std::int64_t> shape = input.value.tensor().shape();
        for (std::size_t axis = 0; axis < std::min(shape.size(), info->shape->size()); ++axis) {
            if ((*info->shape)[axis].name == name) {
                return shape[axis];
            }
        }
    }
    return 1;
}

bool can_be_random(ElementType type) {
    const std::size_t width = bit_width(type);
    return width > 0 && width <= 64 && type != ElementType::kComplex64 && type != ElementType::kFloat8E8M0;
}

void require_can_be_random(const ValueInfo& input) {
    if (!can_be_random(input.element_type)) {
        refuse("input '{}' is a {}, which cannot be random: give it with --input", input.name, input.type);
    }
}

/// The standard fixes the generator's sequence but not that of its distributions, so this uses none of those.
std::uint64_t random_element_bits(ElementType type, std::mt19937& generator) {
    const std::uint64_t draw = generator();
    const double real = std::ldexp(draw, -31) - 1;
    if (type == ElementType::kFloat32) {
        return std::bit_cast<std::uint32_t>(static_cast<float>(real));
    }
    if (type == ElementType::kFloat64) {
        return std::bit_cast<std::uint64_t>(real);
    }
    const FloatFormat* format = FloatFormat::of(type);
    if (format == nullptr) {
        return draw % 2;
    }
    // Towards zero, so that no number reaches 1.
    const double spacing = format->spacing_at(real);
    return format->encode(std::trunc(real / spacing) * spacing, /*saturate=*/true);
}

}  // namespace

std::vector<std::int64_t> parse_shape(std::string_view text) {
    std::vector<std::int64_t> shape;
    for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
        const std::size_t end = std::min(text.find_first_of("x,", begin), text.size());
        std::int64_t size = 0;
        const auto [stop, error] = std::from_chars(text.data() + begin, text.data() + end, size);
        if (error != std::errc() || stop != text.data() + end || size < 0) {
            refuse("'{}' is not a shape: expected sizes such as 1x3x224x224", text);
        }
        shape.push_back(size);
        begin = end + 1;
    }
    return shape;
}

std::vector<std::int64_t> default_shape(const ValueInfo& input, std::span<const NamedValue> given,
                                        std::span<const ValueInfo> declared) {
    require_can_be_random(input);
    if (!input.shape) {
        refuse("the model declares no shape for input '{}': give it with --input or --shape", input.name);
    }
    std::vector<std::int64_t> shape;
    for (const sardonyx::Dimension& axis : *input.shape) {
        shape.push_back(axis.size ? *axis.size : size_of_axis_named(axis.name, given, declared));
    }
    return shape;
}

Tensor random_input(const ValueInfo& input, std::span<const std::int64_t> shape, std::uint32_t seed) {
    require_can_be_random(input);
    std::vector<std::uint32_t> seed_words{seed};
    for (const char letter : input.name) {
        seed_words.push_back(static_cast<unsigned char>(letter));
    }
    std::seed_seq seeds(seed_words.begin(), seed_words.end());
    std::mt19937 generator(seeds);

    Tensor tensor(input.element_type, shape);
    for (std::size_t index = 0; index < tensor.element_count(); ++index) {
        set_bits(tensor, index, random_element_bits(input.element_type, generator));
    }
    return tensor;
}

}  // namespace onnx_run
