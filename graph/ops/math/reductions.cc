#include "graph/ops/math/reductions.h"

#include "core/fail.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void set_reduced_shape(Inference& call, const AxisSet& axes, bool keeps_axes) {
    Dims shape;
    for (size_t axis = 0; axis < call.rank(0); ++axis) {
        if (!axes[axis] || keeps_axes) {
            shape.push_back(axes[axis] ? 1 : call.shape(0)[axis]);
        }
    }
    call.set_shape(shape);
}

void infer_reduce(Inference& call) {
    const bool keeps_axes = call.parameters<ReduceParameters>().keeps_axes;
    if (const std::optional<AxisSet> axes = reduced_axes(call)) {
        set_reduced_shape(call, *axes, keeps_axes);
    } else if (keeps_axes) {
        call.set_shape(Dims(call.rank(0)));
    }
}

void infer_global_pool(Inference& call) {
    require(call.rank(0) >= 2, "the input must have a batch axis and a channel axis");
    set_reduced_shape(call, axis_set(axis_range(2, call.rank(0)), call.rank(0)), /*keeps_axes=*/true);
}

void infer_arg_extreme(Inference& call) {
    const auto& extreme = call.parameters<ArgExtremeParameters>();
    const size_t axis = normalize_axis(extreme.axis, call.rank(0));
    require(call.shape(0)[axis] != 0, "axis {} is empty", axis);
    set_reduced_shape(call, AxisSet().set(axis), extreme.keeps_axis);
}

void infer_cumulative(Inference& call) {
    require(!differ(product(call.shape(1)), 1), "the axis must be a scalar");
    call.set_shape(call.shape(0));
}

void infer_along_axis(Inference& call) {
    axis_of(call);  // It checks the axis.
    call.set_shape(call.shape(0));
}

void infer_determinant(Inference& call) {
    const Dims& shape = call.shape(0);
    require(shape.size() >= 2 && !differ(shape[shape.size() - 2], shape.back()), "the matrices must be square");
    call.set_shape(shape.slice(0, shape.size() - 2));
}

/// Sums the products along the last axis of both inputs. The other axes broadcast.
void infer_inner_products(Inference& call) {
    const Dims& left = call.shape(0);
    const Dims& right = call.shape(1);
    require(!left.empty() && !right.empty() && !differ(left.back(), right.back()), "the rows must have one length");
    call.set_shape(broadcast_dims(left.slice(0, left.size() - 1), right.slice(0, right.size() - 1)));
}

Operator reduction(std::string_view name, bool (*types)(ElementType)) {
    return {.name = name,
            .inputs = {kData, kOptionalSizes},
            .data_types = types,
            .defaults = ReduceParameters(),
            .infer = infer_reduce};
}

Operator global_pool(std::string_view name) {
    return {.name = name, .inputs = {kData}, .data_types = is_float, .infer = infer_global_pool};
}

Operator arg_extreme(std::string_view name) {
    return {.name = name,
            .inputs = {kData},
            .data_types = is_number,
            .result_type = always<ElementType::kInt64>,
            .infer = infer_arg_extreme};
}

}  // namespace

std::optional<AxisSet> reduced_axes(const Inference& call) {
    std::optional<Integers> axes = call.has(1) ? call.integers(1) : Integers();
    if (!axes) {
        return std::nullopt;
    }
    if (axes->empty() && !call.parameters<ReduceParameters>().empty_means_none) {
        axes = axis_range(0, call.rank(0));
    }
    return axis_set(*axes, call.rank(0));
}

std::vector<Operator> reduction_operators() {
    return {
        reduction("ReduceSum", is_number),
        reduction("ReduceMean", is_number),
        reduction("ReduceProd", is_number),
        reduction("ReduceMin", is_computable),
        reduction("ReduceMax", is_computable),
        global_pool("GlobalAveragePool"),
        global_pool("GlobalMaxPool"),
        arg_extreme("ArgMin"),
        arg_extreme("ArgMax"),
        {.name = "CumSum",
         .inputs = {kData, kSizes},
         .data_types = is_number,
         .defaults = CumulativeParameters(),
         .infer = infer_cumulative},
        {.name = "CumProd",
         .inputs = {kData, kSizes},
         .data_types = is_number,
         .defaults = CumulativeParameters(),
         .infer = infer_cumulative},
        {.name = "LogCumSumExp",
         .inputs = {kData},
         .data_types = is_float,
         .defaults = AlongAxis(0),
         .infer = infer_along_axis},
        {.name = "InnerProducts",
         .inputs = {kData, kData},
         .data_types = [](ElementType type) { return type == ElementType::kFloat32; },
         .infer = infer_inner_products,
         .internal = true},
        {.name = "Det", .inputs = {kData}, .data_types = is_float, .infer = infer_determinant},
    };
}

}  // namespace sardonyx
