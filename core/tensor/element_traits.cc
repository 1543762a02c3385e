#include "core/tensor/element_traits.h"

#include <array>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"

namespace sardonyx {
namespace {

enum class Family : std::uint8_t { kFloat, kInteger, kOther };

struct Traits {
    std::string_view name;
    std::size_t bits;
    Family family;
};

// Indexed by the type's number.
constexpr auto kTraits = std::to_array<Traits>({
    {"undefined", 0, Family::kOther},      {"float", 32, Family::kFloat},     {"uint8", 8, Family::kInteger},
    {"int8", 8, Family::kInteger},         {"uint16", 16, Family::kInteger},  {"int16", 16, Family::kInteger},
    {"int32", 32, Family::kInteger},       {"int64", 64, Family::kInteger},   {"string", 0, Family::kOther},
    {"bool", 8, Family::kOther},           {"float16", 16, Family::kFloat},   {"double", 64, Family::kFloat},
    {"uint32", 32, Family::kInteger},      {"uint64", 64, Family::kInteger},  {"complex64", 64, Family::kOther},
    {"complex128", 128, Family::kOther},   {"bfloat16", 16, Family::kFloat},  {"float8e4m3fn", 8, Family::kOther},
    {"float8e4m3fnuz", 8, Family::kOther}, {"float8e5m2", 8, Family::kOther}, {"float8e5m2fnuz", 8, Family::kOther},
    {"uint4", 4, Family::kOther},          {"int4", 4, Family::kOther},       {"float4e2m1", 4, Family::kOther},
    {"float8e8m0", 8, Family::kOther},     {"uint2", 2, Family::kOther},      {"int2", 2, Family::kOther},
    {"float6e2m3", 6, Family::kOther},     {"float6e3m2", 6, Family::kOther},
});
static_assert(kTraits.size() == static_cast<std::size_t>(kLastElementType) + 1);

const Traits& traits_of(ElementType type) {
    const auto number = static_cast<std::size_t>(type);
    return kTraits[number < kTraits.size() ? number : 0];
}

}  // namespace

std::string_view type_name(ElementType type) {
    return traits_of(type).name;
}

std::size_t bit_width(ElementType type) {
    return traits_of(type).bits;
}

ElementType element_type_from_number(std::int64_t number) {
    if (number <= 0 || number >= std::ssize(kTraits)) {
        fail(ErrorCode::kInvalidArgument, "{} is not a known element type", number);
    }
    return static_cast<ElementType>(number);
}

bool is_float(ElementType type) {
    return traits_of(type).family == Family::kFloat;
}

bool is_integer(ElementType type) {
    return traits_of(type).family == Family::kInteger;
}

bool is_computable(ElementType type) {
    return is_float(type) || is_integer(type) || type == ElementType::kBool;
}

std::size_t element_size(ElementType type) {
    return type == ElementType::kString ? sizeof(std::string) : bit_width(type) / 8;
}

std::size_t storage_size(ElementType type, std::int64_t count) {
    const std::size_t bits = type == ElementType::kString ? 8 * sizeof(std::string) : bit_width(type);
    return static_cast<std::size_t>(ceil_divide(checked_multiply(count, static_cast<std::int64_t>(bits)), 8));
}

}  // namespace sardonyx
