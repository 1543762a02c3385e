// Views that keep every element, under another shape or order.

#include "graph/ops/tensor/reshaping.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/stride_rules.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void set_shape_of_same_elements(Inference& call, const Dims& shape) {
    call.set_shape(shape);
    call.set_elements(call.input(0).elements);
}

void infer_identity(Inference& call) {
    set_shape_of_same_elements(call, call.shape(0));
}

/// The sizes that an input lists. There are none if even their number is unknown.
std::optional<Dims> listed_sizes(const Inference& call, size_t index) {
    require(call.rank(index) <= 1, "the sizes must be a vector, not of rank {}", call.rank(index));
    const Dim count = product(call.shape(index));
    if (count > static_cast<int64_t>(kMaxRank)) {
        fail_rank_limit();
    }
    return call.input(index).symbolic_elements();
}

/// A symbolic size may turn out to be 0 or -1, which mean something else. That is harmless where 0 would copy a 0, and
/// where copying anything else could only end in an error.
bool stands_for_itself(const Inference& call, const Dims& target, size_t axis) {
    const Dims& input = call.shape(0);
    const Dim& size = target[axis];
    if (size.is_constant() || !(size >= 0)) {
        return size.is_constant();
    }
    if (call.parameters<ReshapeParameters>().allows_zero || axis >= input.size() || is_zero_with(input[axis], size)) {
        return true;
    }
    // The input is then empty, so some other axis of the result would have to be.
    for (size_t other = 0; other < target.size(); ++other) {
        if (other != axis && !(target[other] > 0)) {
            return false;
        }
    }
    return is_zero_with(product(input), size);
}

void infer_reshape(Inference& call) {
    const std::optional<Dims> target = listed_sizes(call, 1);
    if (!target) {
        return;
    }
    const Dims& input = call.shape(0);
    const auto refuse = [&] {
        fail(ErrorCode::kInvalidArgument, "cannot reshape {} to {}", to_string(input), to_string(*target));
    };
    Dims shape = *target;
    std::optional<size_t> free_axis;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 0 && !call.parameters<ReshapeParameters>().allows_zero) {
            if (axis >= input.size()) {
                refuse();
            }
            shape[axis] = input[axis];
        } else if (shape[axis] == -1 && !free_axis) {
            free_axis = axis;
            shape[axis] = 1;
        } else if (shape[axis] < 0) {
            refuse();
        } else if (!stands_for_itself(call, *target, axis)) {
            shape[axis] = Dim();
        }
    }
    if (free_axis) {
        if (product(shape) == 0) {
            refuse();
        }
        shape[*free_axis] = product(input) / product(shape);
    }
    if (differ(product(shape), product(input)) || (are_constant(shape) && product(shape).is_unknown())) {
        refuse();
    }
    set_shape_of_same_elements(call, shape);
}

void infer_flatten(Inference& call) {
    const Dims& input = call.shape(0);
    const bool after_last = call.parameters<AlongAxis>().axis == static_cast<int64_t>(input.size());
    const size_t axis = after_last ? input.size() : axis_of(call);
    call.set_shape({product(input.slice(0, axis)), product(input.from(axis))});
}

void infer_squeeze(Inference& call) {
    const Dims& input = call.shape(0);
    const std::optional<Integers> axes = call.has(1) ? call.integers(1) : Integers();
    if (!axes || (axes->empty() && !are_constant(input))) {
        return;
    }
    const AxisSet listed = axis_set(*axes, input.size());
    Dims shape;
    for (size_t axis = 0; axis < input.size(); ++axis) {
        require(!listed[axis] || !differ(input[axis], 1), "axis {} has size {}, not 1", axis, to_string(input[axis]));
        if (axes->empty() ? input[axis] != 1 : !listed[axis]) {
            shape.push_back(input[axis]);
        }
    }
    set_shape_of_same_elements(call, shape);
}

void infer_unsqueeze(Inference& call) {
    const std::optional<Integers> axes = call.integers(1);
    if (!axes) {
        return;
    }
    Dims shape = call.shape(0);
    const size_t rank = shape.size() + axes->size();
    const AxisSet added = axis_set(normalize_axes(*axes, rank), rank);
    for (size_t axis = 0; axis < added.size(); ++axis) {
        if (added[axis]) {
            shape.insert(axis, 1);
        }
    }
    set_shape_of_same_elements(call, shape);
}

std::optional<View> view_reshaped(const Inference& call, const View& input, size_t output) {
    const Dims& shape = call.planned_dims(output);
    const std::optional<Dims> strides = reshaped_strides(input.shape, input.strides, shape);
    return strides ? std::optional(View{input.type, shape, *strides, input.offset}) : std::nullopt;
}

void infer_transpose(Inference& call) {
    call.set_shape(permuted(call.shape(0), permutation_of(call.node(), call.rank(0))));
}

std::optional<View> view_transposed(const Inference& call, const View& input, size_t output) {
    const Dims strides = permuted(input.strides, permutation_of(call.node(), call.rank(0)));
    return View{input.type, call.planned_dims(output), strides, input.offset};
}

void infer_expand(Inference& call) {
    if (const std::optional<Dims> target = listed_sizes(call, 1)) {
        const Dims shape = broadcast_dims(call.shape(0), *target);
        call.set_shape(shape);
        const std::optional<Dims>& elements = call.input(0).elements;
        if (const Dim count = elements ? product(shape) : Dim(); count.is_fixed() && count == std::ssize(*elements)) {
            call.set_elements(elements);
        }
    }
}

std::optional<View> view_expanded(const Inference& call, const View& input, size_t output) {
    const Dims& shape = call.planned_dims(output);
    return View{input.type, shape, broadcast_strides(input.shape, input.strides, shape.size()), input.offset};
}

Operator view_operator(std::string_view name, std::vector<InputRule> inputs, decltype(Operator::infer) infer,
                       decltype(Operator::view) view, Parameters defaults = {}) {
    return {.name = name,
            .inputs = std::move(inputs),
            .data_types = is_movable,
            .defaults = std::move(defaults),
            .infer = infer,
            .view = view};
}

}  // namespace

Shape permutation_of(const Node& transpose, size_t rank) {
    const std::optional<Integers>& permutation = transpose.parameters.as<TransposeParameters>().permutation;
    if (!permutation) {
        Shape reversed(axis_range(0, rank));
        std::ranges::reverse(reversed);
        return reversed;
    }
    require(permutation->size() == rank, "perm has {} axes, but the input has {}", permutation->size(), rank);
    return normalize_axes(*permutation, rank);
}

std::vector<Operator> reshaping_operators() {
    Operator identity = view_operator("Identity", {kData}, infer_identity, view_reshaped);
    identity.keeps_axes = true;
    return {
        identity,
        view_operator("Reshape", {kData, kSizes}, infer_reshape, view_reshaped, ReshapeParameters()),
        view_operator("Flatten", {kData}, infer_flatten, view_reshaped, AlongAxis(1)),
        view_operator("Squeeze", {kData, kOptionalSizes}, infer_squeeze, view_reshaped),
        view_operator("Unsqueeze", {kData, kSizes}, infer_unsqueeze, view_reshaped),
        view_operator("Transpose", {kData}, infer_transpose, view_transposed, TransposeParameters()),
        view_operator("Expand", {kData, kSizes}, infer_expand, view_expanded),
    };
}

}  // namespace sardonyx
