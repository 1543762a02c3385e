#include "graph/onnx/casts.h"

#include "core/narrow_types.h"

namespace sardonyx {

Edge* cast_any(Edge* edge, ElementType type, Builder& builder, const Attributes& rounding) {
    const ElementType from = edge->facts.type;
    if (from == type) {
        return edge;
    }
    if (!is_computable(from) && !is_computable(type) && (is_narrow_number(from) || is_narrow_number(type))) {
        // float32 holds every narrow number exactly, whereas a text should be rounded only once.
        const ElementType between = from == ElementType::kString ? ElementType::kFloat64 : ElementType::kFloat32;
        edge = cast_any(edge, between, builder);
    }
    const auto involves = [&](auto is_of_kind) { return is_of_kind(edge->facts.type) || is_of_kind(type); };
    if (involves(is_narrow_number)) {
        Attributes attributes = rounding;
        attributes.set("to", static_cast<int64_t>(type));
        return builder.add("NarrowCast", {edge}, attributes);
    }
    if (involves([](ElementType side) { return side == ElementType::kString; })) {
        return builder.add("TextCast", {edge}, {{"to", static_cast<int64_t>(type)}});
    }
    return builder.cast(edge, type);
}

}  // namespace sardonyx
