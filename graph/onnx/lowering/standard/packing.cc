// Operators on codes that are packed into bytes or words.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/quantized_forms.h"
#include "graph/ops/quantized/packing.h"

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

PackingParameters read_packing(const SourceNode& node) {
    PackingParameters packing{digit_groups(node.attributes)};
    node.attributes.read("axis", packing.axis);
    packing.word = node.attributes.element_type("output_type", packing.word);
    require(packing.word == ElementType::kUInt8 || packing.word == ElementType::kUInt32,
            "attribute 'output_type' cannot be {}", type_name(packing.word));
    return packing;
}

Outputs dequantize_packed(const SourceNode& node, Builder& builder) {
    const ElementType type = requested_type(node, "output_dtype", ElementType::kFloat32);
    require(is_float(type), "attribute 'output_dtype' cannot be {}", type_name(type));
    const PackedBlocksParameters blocks{gguf_format(node.attributes), node.attributes.integers("shape")};
    return {builder.cast(builder.add(node.op, node.inputs, blocks), type)};
}

}  // namespace

std::vector<Lowering> packing_lowerings() {
    return {
        {"Pack", with_parameters<read_packing>},
        {"Unpack", with_parameters<read_packing>},
        {"DequantizePacked", dequantize_packed},
    };
}

}  // namespace sardonyx
