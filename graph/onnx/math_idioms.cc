#include "graph/onnx/math_idioms.h"

#include "graph/ops/axes.h"

namespace sardonyx {

Edge* widened_to_float32(Edge* edge, Builder& builder) {
    const bool narrow = is_float(edge->facts.type) && bit_width(edge->facts.type) < 32;
    return narrow ? builder.cast(edge, ElementType::kFloat32) : edge;
}

Edge* rank_vector(Edge* data, Builder& builder) {
    const std::optional<size_t> rank = data->facts.rank();
    return rank ? builder.integers({static_cast<int64_t>(*rank)})
                : builder.add("Shape", {builder.add("Shape", {data})});
}

Edge* aligned_with_axis(Edge* operand, Edge* data, int64_t axis, Builder& builder) {
    const std::optional<size_t> rank = data->facts.rank();
    const std::optional<size_t> own_rank = operand->facts.rank();
    if (rank && own_rank) {
        const size_t covered =
            axis == static_cast<int64_t>(*rank) || *rank == 0 ? 0 : *rank - normalize_axis(axis, *rank);
        const Integers added = axis_range(*own_rank, covered);
        return added.empty() ? operand : builder.add("Unsqueeze", {operand, builder.integers(added)});
    }
    Edge* end = axis < 0 ? builder.integers({0}) : rank_vector(data, builder);
    Edge* covered = builder.add("Sub", {end, builder.integers({axis})});
    Edge* added = builder.add("Range", {rank_vector(operand, builder), covered, builder.integers({1})});
    return builder.add("Unsqueeze", {operand, added});
}

Edge* softmax_along_axis(std::string_view op, Edge* data, int64_t axis, Builder& builder) {
    if (data->facts.type != ElementType::kFloat64 || op == "Hardmax") {
        return builder.add(op, {data}, {{"axis", axis}});
    }
    Edge* axes = builder.integers({axis});
    Edge* shifted = builder.add("Sub", {data, builder.add("ReduceMax", {data, axes})});
    Edge* powers = builder.add("Exp", {shifted});
    Edge* total = builder.add("ReduceSum", {powers, axes});
    return op == "Softmax" ? builder.add("Div", {powers, total})
                           : builder.add("Sub", {shifted, builder.add("Log", {total})});
}

}  // namespace sardonyx
