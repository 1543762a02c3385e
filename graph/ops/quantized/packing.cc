// Operators on codes that are packed into bytes or words.

#include "graph/ops/quantized/packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

constexpr auto kGgufFormats = std::to_array<GgufFormat>({
    {"gguf:q4_0", GgufKind::kQ40, 32, 18},        {"gguf:q4_1", GgufKind::kQ41, 32, 20},
    {"gguf:q5_0", GgufKind::kQ50, 32, 22},        {"gguf:q5_1", GgufKind::kQ51, 32, 24},
    {"gguf:q8_0", GgufKind::kQ80, 32, 34},        {"gguf:q8_1", GgufKind::kQ81, 32, 36},
    {"gguf:q2_k", GgufKind::kQ2K, 256, 84},       {"gguf:q3_k", GgufKind::kQ3K, 256, 110},
    {"gguf:q4_k", GgufKind::kQ4K, 256, 144},      {"gguf:q5_k", GgufKind::kQ5K, 256, 176},
    {"gguf:q6_k", GgufKind::kQ6K, 256, 210},      {"gguf:q8_k", GgufKind::kQ8K, 256, 292},
    {"gguf:iq2_xxs", GgufKind::kIq2Xxs, 256, 66}, {"gguf:iq2_xs", GgufKind::kIq2Xs, 256, 74},
    {"gguf:iq2_s", GgufKind::kIq2S, 256, 82},     {"gguf:iq3_xxs", GgufKind::kIq3Xxs, 256, 98},
    {"gguf:iq3_s", GgufKind::kIq3S, 256, 110},    {"gguf:iq1_s", GgufKind::kIq1S, 256, 50},
    {"gguf:iq1_m", GgufKind::kIq1M, 256, 56},     {"gguf:iq4_nl", GgufKind::kIq4Nl, 32, 18},
    {"gguf:iq4_xs", GgufKind::kIq4Xs, 256, 136},  {"gguf:tq1_0", GgufKind::kTq10, 256, 54},
    {"gguf:tq2_0", GgufKind::kTq20, 256, 66},     {"gguf:mxfp4", GgufKind::kMxfp4, 32, 17},
    {"gguf:nvfp4", GgufKind::kNvfp4, 64, 36},     {"gguf:q1_0", GgufKind::kQ10, 128, 18},
    {"gguf:q2_0", GgufKind::kQ20, 64, 18},
});

bool is_byte(ElementType type) {
    return type == ElementType::kUInt8;
}

bool is_word(ElementType type) {
    return is_byte(type) || type == ElementType::kUInt32;
}

ElementType word_type(const Node& node) {
    const ElementType type =
        element_type_from_number(node.attributes.integer("output_type", static_cast<int64_t>(ElementType::kUInt8)));
    require(is_word(type), "attribute 'output_type' cannot be {}", type_name(type));
    return type;
}

Dim words_for(const Dim& codes, const DigitGroups& groups, ElementType word) {
    if (!codes.is_constant()) {
        return {};
    }
    const int64_t bits = checked_multiply(ceil_divide(codes.value(), groups.size), groups.bits);
    return ceil_divide(bits, static_cast<int64_t>(bit_width(word)));
}

void infer_pack(Inference& call) {
    Dims shape = call.shape(0);
    const size_t axis = call.axis(-1);
    shape[axis] = words_for(shape[axis], digit_groups(call.attributes()), word_type(call.node()));
    call.set_shape(shape);
}

void infer_unpack(Inference& call) {
    require(!differ(product(call.shape(1)), 1), "the count must be a scalar");
    const Dim count = call.input(1).symbolic_elements().value_or(Dims(1))[0];
    require(count.value() >= 0, "the count cannot be {}", count.value());
    Dims shape = call.shape(0);
    const size_t axis = call.axis(-1);
    const Dim needed = words_for(count, digit_groups(call.attributes()), call.input(0).type);
    require(!differ(shape[axis], needed), "{} codes take {} words, but axis {} has {}", count.value(), needed.value(),
            axis, shape[axis].value());
    shape[axis] = count;
    call.set_shape(shape);
}

void infer_packed_blocks(Inference& call) {
    const GgufFormat format = gguf_format(call.attributes());
    const Integers& sizes = call.attributes().integers("shape");
    require(!sizes.empty() && std::ranges::min(sizes) >= 0, "attribute 'shape' must list sizes, and none below zero");
    require(sizes.back() % format.elements == 0, "the last size in attribute 'shape' must be a multiple of {}",
            format.elements);
    const int64_t needed = checked_multiply(element_count(sizes) / format.elements, format.bytes);
    require(may_be_equal(call.shape(0), {needed}), "the input must be a vector of {} bytes", needed);
    call.set_shape(to_dims(sizes));
}

}  // namespace

DigitGroups digit_groups(const Attributes& attributes) {
    require(attributes.has("bits") != (attributes.has("radix") || attributes.has("group_size")),
            "it needs either the attribute 'bits', or 'radix' and 'group_size'");
    if (attributes.has("bits")) {
        const int64_t bits = attributes.integer("bits");
        require(bits >= 1 && bits <= 8, "attribute 'bits' must be from 1 to 8, not {}", bits);
        return {int64_t{1} << bits, 1, bits};
    }
    const int64_t radix = attributes.integer("radix");
    const int64_t size = attributes.integer("group_size");
    require(radix >= 2 && radix <= 256, "attribute 'radix' must be from 2 to 256, not {}", radix);
    require(size >= 1, "attribute 'group_size' cannot be {}", size);
    int64_t numbers = 1;
    for (int64_t digit = 0; digit < size; ++digit) {
        require(numbers <= std::numeric_limits<int64_t>::max() / radix, "{} digits of radix {} do not fit in int64",
                size, radix);
        numbers *= radix;
    }
    return {radix, size, static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)))};
}

GgufFormat gguf_format(const Attributes& attributes) {
    const std::string_view name = attributes.text("format");
    const auto* format = std::ranges::find(kGgufFormats, name, &GgufFormat::name);
    require(format != kGgufFormats.end(), "attribute 'format' cannot be '{}'", name);
    return *format;
}

std::vector<Operator> packing_operators() {
    return {
        {.name = "Pack", .inputs = {kData}, .data_types = is_byte, .result_type = word_type, .infer = infer_pack},
        {.name = "Unpack",
         .inputs = {kData, kSizes},
         .data_types = is_word,
         .result_type = always<ElementType::kUInt8>,
         .infer = infer_unpack},
        {.name = "DequantizePacked",
         .inputs = {kData},
         .data_types = is_byte,
         .result_type = always<ElementType::kFloat32>,
         .infer = infer_packed_blocks},
    };
}

}  // namespace sardonyx
