// The conversions that the elementwise Cast does not cover.

#include "graph/ops/math/conversions.h"

#include "core/fail.h"
#include "core/tensor/narrow_types.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

ElementType target_type(const Node& node) {
    return node.parameters.as<CastParameters>().to;
}

void infer_converted(Inference& call) {
    call.set_shape(call.shape(0));
}

bool is_text(ElementType type) {
    return type == ElementType::kString;
}

/// One side of the cast is of the special kind, and the other computable.
template <bool (*kIsSpecial)(ElementType)>
std::vector<Facts> special_cast_types(const Node& node) {
    const ElementType from = node.input(0)->facts.type;
    const ElementType to = target_type(node);
    if (!(kIsSpecial(from) && is_computable(to)) && !(is_computable(from) && kIsSpecial(to))) {
        fail(ErrorCode::kNotImplemented, "{} cannot be cast to {}", type_name(from), type_name(to));
    }
    return {{to}};
}

bool has_plain_bits(ElementType type) {
    return is_movable(type) || is_narrow_number(type);
}

std::vector<Facts> bit_cast_types(const Node& node) {
    const ElementType from = node.input(0)->facts.type;
    const ElementType to = target_type(node);
    require(bit_width(from) == bit_width(to), "{} and {} differ in width", type_name(from), type_name(to));
    return {{to}};
}

std::optional<View> view_as_other_type(const Inference& call, const View& input, size_t /*output*/) {
    return View{call.outputs().front().type, input.shape, input.strides, input.offset};
}

}  // namespace

std::vector<Operator> conversion_operators() {
    return {
        {.name = "NarrowCast",
         .inputs = {kAnyTensor},
         .output_types = special_cast_types<is_narrow_number>,
         .infer = infer_converted,
         .internal = true},
        {.name = "TextCast",
         .inputs = {kAnyTensor},
         .output_types = special_cast_types<is_text>,
         .infer = infer_converted,
         .eager = true,
         .internal = true},
        {.name = "BitCast",
         .inputs = {kData},
         .data_types = has_plain_bits,
         .output_types = bit_cast_types,
         .infer = infer_converted,
         .view = view_as_other_type,
         .keeps_axes = true},
    };
}

}  // namespace sardonyx
