#include "graph/onnx/lowering/casts.h"

#include "core/tensor/narrow_types.h"

namespace sardonyx {
namespace {

/// The computable type through which a narrow number becomes another, or a text, or comes from one.
ElementType type_between(ElementType from, ElementType to) {
    if (is_narrow_integer(from)) {
        return ElementType::kInt8;
    }
    // A text should be rounded only once. That of a power of two has to be exact, because reading it rounds up.
    const bool needs_doubles =
        from == ElementType::kString || (from == ElementType::kFloat8E8M0 && to == ElementType::kString);
    return needs_doubles ? ElementType::kFloat64 : ElementType::kFloat32;
}

}  // namespace

Edge* cast_any(Edge* edge, ElementType type, Builder& builder, NarrowRounding rounding) {
    const ElementType from = edge->facts.type;
    if (from == type) {
        return edge;
    }
    if (!is_computable(from) && !is_computable(type) && (is_narrow_number(from) || is_narrow_number(type))) {
        edge = cast_any(edge, type_between(from, type), builder);
    }
    const auto involves = [&](auto is_of_kind) { return is_of_kind(edge->facts.type) || is_of_kind(type); };
    if (involves(is_narrow_number)) {
        return builder.add("NarrowCast", {edge}, CastParameters{type, rounding});
    }
    if (involves([](ElementType side) { return side == ElementType::kString; })) {
        return builder.add("TextCast", {edge}, CastParameters{type});
    }
    return builder.cast(edge, type);
}

}  // namespace sardonyx
