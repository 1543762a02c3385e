#include "graph/onnx/lowering/sequence_speller.h"

#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/ops/axes.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {

Edge* SequenceSpeller::standard(std::string_view op, std::vector<Edge*> inputs, Attributes attributes) {
    constexpr int64_t kOpset = 23;
    if (!can_lower(kDefaultDomain, op)) {
        fail(ErrorCode::kNotImplemented, "it needs the operator {}, which is not supported", op);
    }
    const SourceNode node{.op = op,
                          .opset = kOpset,
                          .attributes = std::move(attributes),
                          .inputs = std::move(inputs),
                          .wanted_outputs = {true}};
    return lower(node, builder_).front();
}

Edge* SequenceSpeller::widened(Edge* edge) {
    return edge != nullptr ? widened_to_float32(edge, builder_) : nullptr;
}

Edge* SequenceSpeller::as_sizes(Edge* integers) {
    require(is_integer(integers->facts.type), "lengths must be integers, not {}", type_name(integers->facts.type));
    return builder_.reshape(builder_.cast(integers, ElementType::kInt64), size(-1));
}

Edge* SequenceSpeller::size_of(Edge* edge, int64_t axis) {
    if (const Dim known = edge->facts.dim(axis); known.is_constant()) {
        return size(known.value());
    }
    return builder_.add("Shape", {edge},
                        axis == -1 ? ShapeParameters{.start = axis} : ShapeParameters{.start = axis, .end = axis + 1});
}

Edge* SequenceSpeller::joined(std::vector<Edge*> parts, int64_t axis) {
    return parts.size() == 1 ? parts.front() : builder_.add("Concat", std::move(parts), AlongAxis(axis));
}

Edge* SequenceSpeller::unsqueeze(Edge* edge, const Integers& axes) {
    return builder_.add("Unsqueeze", {edge, builder_.integers(axes)});
}

Edge* SequenceSpeller::slice(Edge* edge, int64_t axis, Edge* start, Edge* end) {
    return builder_.add("Slice", {edge, start, end, size(axis)});
}

std::vector<Edge*> SequenceSpeller::unstack(Edge* edge, int64_t axis, size_t count) {
    Edge* ones = builder_.integers(Integers(count, 1));
    std::vector<Edge*> entries = builder_.add_node("Split", {edge, ones}, AlongAxis(axis), count).outputs();
    for (Edge*& entry : entries) {
        entry = builder_.add("Squeeze", {entry, size(axis)});
    }
    return entries;
}

std::pair<Edge*, Edge*> SequenceSpeller::alternate_elements(Edge* edge) {
    const auto from = [&](int64_t first) {
        return builder_.add("Slice", {edge, size(first), size(std::numeric_limits<int64_t>::max()), size(-1), size(2)});
    };
    return {from(0), from(1)};
}

Edge* SequenceSpeller::unpacked(Edge* bytes, int64_t bits) {
    Integers units;
    for (int64_t bit = 0; bit < 8; bit += bits) {
        units.push_back(int64_t{1} << bit);
    }
    Edge* divisors = builder_.cast(builder_.integers(units), bytes->facts.type);
    Edge* shifted = builder_.add("Div", {unsqueeze(bytes, {-1}), divisors});
    Edge* fields = builder_.add("BitwiseAnd", {shifted, builder_.scalar((1 << bits) - 1, bytes)});
    Edge* count = builder_.add("Mul", {size_of(bytes, -1), size(std::ssize(units))});
    return reshape(fields, {builder_.add("Shape", {bytes}, ShapeParameters{.end = -1}), count});
}

Edge* SequenceSpeller::reshape_last(Edge* edge, std::vector<Edge*> sizes) {
    sizes.insert(sizes.begin(), builder_.add("Shape", {edge}, ShapeParameters{.end = -1}));
    return reshape(edge, std::move(sizes));
}

Edge* SequenceSpeller::range(Edge* count) {
    return builder_.add("Range", {size(0), count, size(1)});
}

Edge* SequenceSpeller::separate_heads(Edge* edge, Edge* heads) {
    require(edge->facts.rank().value_or(3) == 3, "{} must have three axes", to_string(edge->facts));
    return reshape(edge, {size_of(edge, 0), size_of(edge, 1), heads, builder_.add("Div", {size_of(edge, 2), heads})});
}

Edge* SequenceSpeller::split_heads(Edge* edge, int64_t heads) {
    return builder_.transpose(separate_heads(edge, size(heads)), {0, 2, 1, 3});
}

Edge* SequenceSpeller::merge_heads(Edge* edge) {
    Edge* width = builder_.add("Mul", {size_of(edge, 1), size_of(edge, 3)});
    return reshape(builder_.transpose(edge, {0, 2, 1, 3}), {size_of(edge, 0), size_of(edge, 2), width});
}

int64_t count_attribute(const SourceNode& node, std::string_view name) {
    const int64_t count = node.attributes.integer(name);
    require(count > 0 && count <= std::numeric_limits<int32_t>::max(), "attribute '{}' cannot be {}", name, count);
    return count;
}

void refuse_unless_default(const SourceNode& node,
                           std::initializer_list<std::pair<std::string_view, int64_t>> defaults) {
    for (const auto& [name, usual] : defaults) {
        if (const int64_t given = node.attributes.integer(name, usual); given != usual) {
            fail(ErrorCode::kNotImplemented, "attribute '{}' is supported only as {}, not {}", name, usual, given);
        }
    }
}

}  // namespace sardonyx
