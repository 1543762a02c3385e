#include "tools/onnx_run/values/elements.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/tensor/float_format.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::FloatFormat;
using sardonyx::Tensor;
using sardonyx::Value;

static_assert(std::endian::native == std::endian::little);
static_assert(std::numeric_limits<long double>::digits >= 64, "a long double must hold every integer element");

std::int64_t signed_at(const Tensor& tensor, std::size_t index) {
    const std::size_t spare_bits = 64 - bit_width(tensor.type());
    return static_cast<std::int64_t>(bits_at(tensor, index) << spare_bits) >> spare_bits;
}

/// Nothing for a number beyond the range, or for a NaN or infinity that the type lacks.
std::optional<std::uint64_t> nearest_code(const FloatFormat& format, double number) {
    const double spacing = std::isfinite(number) ? format.spacing_at(number) : 1;
    const double rounded = std::rint(number / spacing) * spacing;
    const std::uint32_t code = format.encode(rounded, /*saturate=*/false);
    const double held = format.decode(code);
    const bool is_held =
        std::isnan(number) ? std::isnan(held) : held == rounded && std::isinf(held) == std::isinf(number);
    return is_held ? std::optional(code) : std::nullopt;
}

std::optional<std::uint64_t> float_bits(ElementType type, double number) {
    if (const FloatFormat* format = FloatFormat::of(type)) {
        return nearest_code(*format, number);
    }
    if (type == ElementType::kFloat64) {
        return std::bit_cast<std::uint64_t>(number);
    }
    const auto single = static_cast<float>(number);
    return std::isinf(single) == std::isinf(number) ? std::optional(std::bit_cast<std::uint32_t>(single))
                                                    : std::nullopt;
}

/// `zero` is any element of the type.
std::optional<std::uint64_t> integer_bits(ElementType type, const Element& zero, long double number) {
    const bool is_signed = std::holds_alternative<std::int64_t>(zero);
    const std::size_t width = type == ElementType::kBool ? 1 : bit_width(type);
    const std::uint64_t highest = std::numeric_limits<std::uint64_t>::max() >> (64 - width + (is_signed ? 1 : 0));
    if (!(number >= (is_signed ? -1.0L - highest : 0) && number <= highest) || number != std::floor(number)) {
        return std::nullopt;
    }
    return number < 0 ? -static_cast<std::uint64_t>(-number) : static_cast<std::uint64_t>(number);
}

}  // namespace

bool is_float(ElementType type) {
    return type == ElementType::kFloat32 || type == ElementType::kFloat64 || FloatFormat::of(type) != nullptr;
}

std::uint64_t bits_at(const Tensor& tensor, std::size_t index) {
    const std::size_t width = bit_width(tensor.type());
    const std::size_t first_bit = index * width;
    std::uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(tensor.data()) + first_bit / 8, (first_bit % 8 + width + 7) / 8);
    return width < 8 ? (bits >> (first_bit % 8)) % (1U << width) : bits;
}

Element element_at(const Tensor& tensor, std::size_t index) {
    switch (tensor.type()) {
        case ElementType::kFloat32:
            return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits_at(tensor, index)))};
        case ElementType::kFloat64:
            return std::bit_cast<double>(bits_at(tensor, index));
        case ElementType::kBool:
            return bits_at(tensor, index) != 0;
        case ElementType::kInt2:
        case ElementType::kInt4:
        case ElementType::kInt8:
        case ElementType::kInt16:
        case ElementType::kInt32:
        case ElementType::kInt64:
            return signed_at(tensor, index);
        case ElementType::kUInt2:
        case ElementType::kUInt4:
        case ElementType::kUInt8:
        case ElementType::kUInt16:
        case ElementType::kUInt32:
        case ElementType::kUInt64:
            return bits_at(tensor, index);
        case ElementType::kString:
            return std::string_view(tensor.values<std::string>()[index]);
        default:
            if (const FloatFormat* format = FloatFormat::of(tensor.type())) {
                return format->decode(static_cast<std::uint32_t>(bits_at(tensor, index)));
            }
            refuse("elements of type {} cannot be shown or compared", type_name(tensor.type()));
    }
}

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

void set_bits(Tensor& tensor, std::size_t index, std::uint64_t bits) {
    const std::size_t width = bit_width(tensor.type());
    auto* first_byte = static_cast<std::uint8_t*>(tensor.mutable_data()) + index * width / 8;
    if (width < 8) {
        // An element of 6 bits may end in the next byte.
        const std::size_t shift = index * width % 8;
        const std::uint64_t window = (bits % (1U << width)) << shift;
        first_byte[0] |= window;
        first_byte[(shift + width - 1) / 8] |= window >> 8;
    } else {
        std::memcpy(first_byte, &bits, width / 8);
    }
}

bool set_number(Tensor& tensor, std::size_t index, long double number) {
    const ElementType type = tensor.type();
    const std::optional<std::uint64_t> bits = is_float(type) ? float_bits(type, static_cast<double>(number))
                                                             : integer_bits(type, element_at(tensor, index), number);
    set_bits(tensor, index, bits.value_or(0));
    return bits.has_value();
}

std::string to_string(const Element& element) {
    if (const auto* real = std::get_if<double>(&element)) {
        return fmt::format("{:.6g}", *real);
    }
    if (const auto* text = std::get_if<std::string_view>(&element)) {
        return fmt::format("{:?}", *text);
    }
    return std::visit([](auto value) { return fmt::format("{}", value); }, element);
}

std::string type_and_shape(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return fmt::format("{} [{}]", type_name(value.tensor().type()), fmt::join(value.tensor().shape(), ", "));
        case Value::Kind::kSequence:
            return fmt::format("sequence of {}", value.elements().size());
        case Value::Kind::kMap:
            return fmt::format("map of {} from {} to {}", value.map_keys().element_count(),
                               type_name(value.map_keys().type()), type_name(value.map_values().type()));
        default:
            return "none";
    }
}

}  // namespace onnx_run
