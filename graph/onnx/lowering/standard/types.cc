// Operators that convert or inspect elements of any type.

#include <algorithm>
#include <cctype>

#include "core/fail.h"
#include "core/tensor/narrow_types.h"
#include "graph/onnx/lowering/casts.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/math/elementwise.h"

namespace sardonyx {
namespace {

/// Before opset 6, Cast names its type as `TensorProto` does: `FLOAT`, `INT64`.
ElementType cast_target(const Attributes& attributes) {
    if (!attributes.has("to") || !std::holds_alternative<std::string>(attributes.entries().at("to"))) {
        return element_type_from_number(attributes.integer("to"));
    }
    const std::string_view name = attributes.text("to");
    const auto lower = [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); };
    for (int64_t number = 1; number <= static_cast<int64_t>(kLastElementType); ++number) {
        if (std::ranges::equal(name, type_name(element_type_from_number(number)), {}, lower)) {
            return element_type_from_number(number);
        }
    }
    fail(ErrorCode::kInvalidArgument, "'{}' is not a known element type", name);
}

NarrowRounding read_rounding(const SourceNode& node) {
    NarrowRounding rounding;
    node.attributes.read("saturate", rounding.saturate);
    node.attributes.read("round_mode", rounding.direction);
    return rounding;
}

Outputs cast_to_named_type(const SourceNode& node, Builder& builder) {
    return {cast_any(node.input(0), cast_target(node.attributes), builder, read_rounding(node))};
}

Outputs cast_to_type_of_input(const SourceNode& node, Builder& builder) {
    return {cast_any(node.input(0), node.input(1)->facts.type, builder, read_rounding(node))};
}

/// A bool may hold only zero or one, so any other byte becomes true.
Outputs bit_cast(const SourceNode& node, Builder& builder) {
    const ElementType type = element_type_from_number(node.attributes.integer("to"));
    const ElementType viewed = type == ElementType::kBool ? ElementType::kUInt8 : type;
    return {builder.cast(builder.add("BitCast", {node.input(0)}, CastParameters{viewed}), type)};
}

Outputs classify_floats(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    Edge* widened = is_narrow_float(data->facts.type) ? cast_any(data, ElementType::kFloat32, builder) : data;
    if (node.op == "IsNaN") {
        return {builder.add(node.op, {widened})};
    }
    IsInfParameters signs;
    node.attributes.read("detect_negative", signs.detects_negative);
    node.attributes.read("detect_positive", signs.detects_positive);
    return {builder.add(node.op, {widened}, signs)};
}

}  // namespace

std::vector<Lowering> type_lowerings() {
    return {
        {"Cast", cast_to_named_type}, {"CastLike", cast_to_type_of_input}, {"BitCast", bit_cast},
        {"IsNaN", classify_floats},   {"IsInf", classify_floats},
    };
}

}  // namespace sardonyx
