#include "graph/onnx/lowering/math_idioms.h"

#include <cmath>

#include "graph/ops/axes.h"
#include "graph/ops/math/reductions.h"

namespace sardonyx {
namespace {

/// An input of the node that makes the edge, if that is an `op`. A null edge gives null.
const Edge* operand_of(const Edge* edge, std::string_view op, size_t index = 0) {
    const Node* node = edge != nullptr ? edge->producer() : nullptr;
    return node != nullptr && node->is(op) ? node->input(index) : nullptr;
}

/// The axis, if `right` is `Log(ReduceSum(Exp(left)))` along just that one.
std::optional<int64_t> log_softmax_axis(const Edge* left, const Edge* right) {
    const Edge* total = operand_of(right, "Log");
    const Edge* axes = operand_of(total, "ReduceSum", 1);
    if (axes == nullptr || operand_of(operand_of(total, "ReduceSum"), "Exp") != left ||
        !total->producer()->parameters.as<ReduceParameters>().keeps_axes) {
        return std::nullopt;
    }
    const std::optional<double> axis = axes->facts.single_number();
    return axis && std::abs(*axis) <= kMaxRank ? std::optional(static_cast<int64_t>(*axis)) : std::nullopt;
}

}  // namespace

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
        return builder.add(op, {data}, AlongAxis(axis));
    }
    Edge* axes = builder.integers({axis});
    Edge* shifted = builder.add("Sub", {data, builder.add("ReduceMax", {data, axes})});
    Edge* powers = builder.add("Exp", {shifted});
    if (op == "Softmax") {
        return builder.add("Div", {powers, builder.add("ReduceSum", {powers, axes})});
    }
    // The powers of one are counted apart, or they would round the small ones away.
    Edge* ones = builder.add("Floor", {powers});
    Edge* others = builder.add("ReduceSum", {builder.add("Sub", {powers, ones}), axes});
    Edge* ties = builder.add("Sub", {builder.add("ReduceSum", {ones, axes}), builder.scalar(1, data)});
    return builder.add("Sub", {shifted, builder.add("Log1p", {builder.add("Add", {others, ties})})});
}

Edge* difference(Edge* left, Edge* right, Builder& builder) {
    const std::optional<int64_t> axis = log_softmax_axis(left, right);
    return axis ? softmax_along_axis("LogSoftmax", left, *axis, builder) : builder.add("Sub", {left, right});
}

}  // namespace sardonyx
