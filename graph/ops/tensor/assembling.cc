// Operators that build a tensor from whole copies of their inputs.

#include "graph/ops/tensor/assembling.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

std::optional<Dims> joined_elements(const Inference& call) {
    Dims joined;
    for (size_t index = 0; index < call.input_count(); ++index) {
        const std::optional<Dims> part = call.input(index).symbolic_elements();
        if (!part || joined.size() + part->size() > kMaxRank) {
            return std::nullopt;
        }
        joined.append(*part);
    }
    return joined;
}

/// The output of a loop that never ran has zeros for the sizes that only an iteration could have told.
bool is_placeholder_size(const Inference& call, size_t input, size_t axis, size_t joined_axis) {
    const Node* producer = call.node().input(input)->producer();
    return call.shape(input)[axis] == 0 && !differ(call.shape(input)[joined_axis], 0) && producer != nullptr &&
           (producer->is("Loop") || producer->is("Scan"));
}

Dim common_size(const Inference& call, size_t axis, size_t joined_axis) {
    std::optional<Dim> common;
    for (size_t index = 0; index < call.input_count(); ++index) {
        if (!is_placeholder_size(call, index, axis, joined_axis)) {
            const Dim size = call.shape(index)[axis];
            const Dim earlier = common.value_or(size);
            require(!differ(earlier, size), "input {} has size {} on axis {}, not {}", index, to_string(size), axis,
                    to_string(earlier));
            common = more_precise(earlier, size);
        }
    }
    return common.value_or(0);
}

void infer_concat(Inference& call) {
    const size_t joined_axis = axis_of(call);
    Dims shape = call.shape(0);
    for (size_t index = 1; index < call.input_count(); ++index) {
        require(call.rank(index) == shape.size(), "input {} has rank {}, not {}", index, call.rank(index),
                shape.size());
        shape[joined_axis] = shape[joined_axis] + call.shape(index)[joined_axis];
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (axis != joined_axis) {
            shape[axis] = common_size(call, axis, joined_axis);
        }
    }
    call.set_shape(shape);
    if (shape.size() == 1) {
        call.set_elements(joined_elements(call));
    }
}

void infer_tile(Inference& call) {
    Dims shape = call.shape(0);
    require(!differ(product(call.shape(1)), static_cast<int64_t>(shape.size())),
            "there must be {} repeats, one an axis", shape.size());
    const Dims repeats = call.input(1).symbolic_elements().value_or(Dims(shape.size()));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        require(!(repeats[axis] < 0), "axis {} cannot be repeated {} times", axis, to_string(repeats[axis]));
        shape[axis] = shape[axis] * repeats[axis];
    }
    call.set_shape(shape);
}

void infer_pad(Inference& call) {
    require(!call.has(2) || !differ(product(call.shape(2)), 1), "the padding value must be a scalar");
    const std::optional<Padding> padding = padding_of(call);
    Dims shape = call.shape(0);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        shape[axis] = padding ? shape[axis] + (Dim(padding->before[axis]) + padding->after[axis]) : Dim();
    }
    call.set_shape(shape);
}

void infer_trilu(Inference& call) {
    require(call.rank(0) >= 2, "the input must have at least two axes");
    require(!call.has(1) || !differ(product(call.shape(1)), 1), "k must be a scalar");
    call.set_shape(call.shape(0));
}

}  // namespace

std::optional<Padding> padding_of(const Inference& call) {
    constexpr int64_t kMaxAmount = int64_t{1} << 60;
    const size_t rank = call.rank(0);
    const std::optional<Integers> amounts = call.integers(1);
    const std::optional<Integers> listed_axes = call.has(3) ? call.integers(3) : axis_range(0, rank);
    if (!amounts || !listed_axes) {
        return std::nullopt;
    }
    const Shape axes = normalize_axes(*listed_axes, rank);
    require(amounts->size() == 2 * axes.size(), "there are {} pads for {} axes", amounts->size(), axes.size());
    for (const int64_t amount : *amounts) {
        require(amount > -kMaxAmount && amount < kMaxAmount, "a pad of {} is too large", amount);
    }
    Padding padding{Shape(rank), Shape(rank)};
    for (size_t index = 0; index < axes.size(); ++index) {
        padding.before[axes[index]] = (*amounts)[index];
        padding.after[axes[index]] = (*amounts)[axes.size() + index];
    }
    return padding;
}

std::vector<Operator> assembling_operators() {
    return {
        {.name = "Concat",
         .inputs = {kData},
         .data_types = is_movable,
         .defaults = AlongAxis(0),
         .infer = infer_concat,
         .variadic = true,
         .keeps_axes = true},
        {.name = "Tile", .inputs = {kData, kSizes}, .data_types = is_movable, .infer = infer_tile},
        {.name = "Pad",
         .inputs = {kData, kSizes, kOptionalData, kOptionalSizes},
         .data_types = is_movable,
         .defaults = PadParameters(),
         .infer = infer_pad,
         .keeps_axes = true},
        {.name = "Trilu",
         .inputs = {kData, {.type = InputRule::Type::kIndex, .optional = true}},
         .data_types = is_movable,
         .defaults = TriluParameters(),
         .infer = infer_trilu},
    };
}

}  // namespace sardonyx
