// Arithmetic, reductions and products.

#include <cmath>
#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/onnx/lowering/rank_choice.h"
#include "graph/onnx/lowering/shared_attributes.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/elementwise.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/products/matmul.h"

namespace sardonyx {
namespace {

Edge* chain(std::string_view op, const SourceNode& node, Builder& builder) {
    Edge* result = node.input(0);
    for (size_t index = 1; index < node.inputs.size(); ++index) {
        result = builder.add(op, {result, node.input(index)});
    }
    return result;
}

Outputs extreme(const SourceNode& node, Builder& builder) {
    return {chain(node.op, node, builder)};
}

Outputs sum(const SourceNode& node, Builder& builder) {
    return {chain("Add", node, builder)};
}

Outputs mean(const SourceNode& node, Builder& builder) {
    Edge* total = widened_to_float32(node.input(0), builder);
    for (size_t index = 1; index < node.inputs.size(); ++index) {
        total = builder.add("Add", {total, widened_to_float32(node.input(index), builder)});
    }
    Edge* count = builder.scalar(static_cast<double>(node.inputs.size()), total);
    return {builder.cast(builder.add("Div", {total, count}), node.input(0)->facts.type)};
}

Outputs activation(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, node.inputs, read_unary_function(node.op, node.attributes))};
}

Outputs modulo(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, node.inputs, ModParameters{node.attributes.flag("fmod")})};
}

Outputs bit_shift(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, node.inputs, BitShiftParameters{node.attributes.choice<ShiftDirection>("direction")})};
}

Outputs grouped_matmul(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, node.inputs, GroupedMatMulParameters{node.attributes.flag("transB")})};
}

Outputs clip(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    const auto bound = [&](std::string_view name, size_t index) {
        return node.attributes.has(name) ? builder.scalar(node.attributes.real(name), data)
                                         : node.optional_input(index);
    };
    Edge* low = bound("min", 1);
    Edge* high = bound("max", 2);
    for (Edge** given : {&low, &high}) {
        // Exporters write a bound as a vector of one, which must not add an axis to the result.
        if (*given != nullptr && (*given)->facts.rank() != 0) {
            *given = builder.reshape(*given, builder.integers({}));
        }
    }
    if (is_float(data->facts.type)) {
        constexpr double kInfinity = std::numeric_limits<double>::infinity();
        low = low != nullptr ? low : builder.scalar(-kInfinity, data);
        high = high != nullptr ? high : builder.scalar(kInfinity, data);
    }
    if (low != nullptr && high != nullptr) {
        return {builder.add("Clip", {data, low, high})};
    }
    if (low != nullptr) {
        return {builder.add("Max", {data, low})};
    }
    return {high != nullptr ? builder.add("Min", {data, high}) : data};
}

ReduceParameters read_reduction(const SourceNode& node) {
    ReduceParameters reduction;
    node.attributes.read("keepdims", reduction.keeps_axes);
    node.attributes.read("noop_with_empty_axes", reduction.empty_means_none);
    return reduction;
}

Edge* reduce(std::string_view op, Edge* data, const SourceNode& node, Builder& builder) {
    Edge* axes = node.attribute_or_input("axes", 1, builder);
    return builder.add(op, {data, axes}, read_reduction(node));
}

Outputs plain_reduction(const SourceNode& node, Builder& builder) {
    return {reduce(node.op, node.input(0), node, builder)};
}

Outputs reduce_l1(const SourceNode& node, Builder& builder) {
    return {reduce("ReduceSum", builder.add("Abs", {node.input(0)}), node, builder)};
}

Edge* sum_of_squares(Edge* data, const SourceNode& node, Builder& builder) {
    return reduce("ReduceSum", builder.add("Mul", {data, data}), node, builder);
}

Outputs reduce_sum_square(const SourceNode& node, Builder& builder) {
    return {builder.cast(sum_of_squares(widened_to_float32(node.input(0), builder), node, builder),
                         node.input(0)->facts.type)};
}

/// Integers as float64, and floats with at least 32 bits.
Edge* as_real(Edge* edge, Builder& builder) {
    return is_float(edge->facts.type) ? widened_to_float32(edge, builder) : builder.cast(edge, ElementType::kFloat64);
}

Outputs reduce_l2(const SourceNode& node, Builder& builder) {
    Edge* squares = sum_of_squares(as_real(node.input(0), builder), node, builder);
    return {builder.cast(builder.add("Sqrt", {squares}), node.input(0)->facts.type)};
}

Outputs reduce_log_sum(const SourceNode& node, Builder& builder) {
    Edge* total = reduce("ReduceSum", as_real(node.input(0), builder), node, builder);
    return {builder.cast(builder.add("Log", {total}), node.input(0)->facts.type)};
}

/// Subtracts the maximum, so that no power overflows. An infinite one is left in, where it gives the right result.
Outputs reduce_log_sum_exp(const SourceNode& node, Builder& builder) {
    Edge* data = as_real(node.input(0), builder);
    Edge* axes = node.attribute_or_input("axes", 1, builder);
    Edge* largest = builder.add("ReduceMax", {data, axes},
                                ReduceParameters{.empty_means_none = read_reduction(node).empty_means_none});
    Edge* shift =
        builder.add("Where", {builder.add("IsInf", {largest}, IsInfParameters()), builder.scalar(0, data), largest});
    Edge* total = reduce("ReduceSum", builder.add("Exp", {builder.add("Sub", {data, shift})}), node, builder);
    shift = builder.reshape(shift, builder.add("Shape", {total}));
    return {builder.cast(builder.add("Add", {builder.add("Log", {total}), shift}), node.input(0)->facts.type)};
}

ArgExtremeParameters read_arg_extreme(const SourceNode& node) {
    ArgExtremeParameters parameters;
    node.attributes.read("axis", parameters.axis);
    node.attributes.read("keepdims", parameters.keeps_axis);
    node.attributes.read("select_last_index", parameters.prefers_last);
    return parameters;
}

CumulativeParameters read_cumulative(const SourceNode& node) {
    CumulativeParameters scan;
    node.attributes.read("exclusive", scan.exclusive);
    node.attributes.read("reverse", scan.reverse);
    return scan;
}

Edge* scaled(Edge* edge, float factor, Builder& builder) {
    if (factor == 1) {
        return edge;
    }
    // float64 does not hold every 64-bit integer, so a whole factor multiplies them as they are.
    const bool is_whole = factor == std::trunc(factor) && std::abs(factor) < 0x1p31F;
    Edge* real = is_float(edge->facts.type) || is_whole ? edge : builder.cast(edge, ElementType::kFloat64);
    return builder.cast(builder.add("Mul", {real, builder.scalar(factor, real)}), edge->facts.type);
}

/// From opset 29, the left input may have any number of axes.
Outputs gemm(const SourceNode& node, Builder& builder) {
    const bool takes_any_rank = node.opset >= 29;
    const bool transposes_left = node.attributes.flag("transA");
    if (takes_any_rank && transposes_left && lacks_rank(node, 0)) {
        return lower_for_each_rank(node, 0, axis_range(1, kMaxRank + 1), builder);
    }
    const size_t rank = node.input(0)->facts.rank().value_or(takes_any_rank ? kMaxRank : 2);
    require(takes_any_rank || rank == 2, "input 0 must be a matrix");
    require(node.input(1)->facts.rank().value_or(2) == 2, "input 1 must be a matrix");
    require(node.optional_input(2) == nullptr || node.input(2)->facts.rank() <= rank,
            "input 2 has more axes than the result");
    Edge* left = widened_to_float32(node.input(0), builder);
    if (transposes_left && rank >= 2) {
        Integers permutation = axis_range(0, rank);
        std::swap(permutation[rank - 2], permutation.back());
        left = builder.transpose(left, permutation);
    }
    const Parameters parameters =
        node.attributes.flag("transB") ? MatMulParameters{.transposes_weights = true} : Parameters();
    Edge* result = builder.add("MatMul", {left, widened_to_float32(node.input(1), builder)}, parameters);
    result = scaled(result, node.attributes.real("alpha", 1), builder);

    const float beta = node.attributes.real("beta", 1);
    if (node.optional_input(2) != nullptr && beta != 0) {
        result = builder.add("Add", {result, scaled(widened_to_float32(node.input(2), builder), beta, builder)});
    }
    return {builder.cast(result, node.input(0)->facts.type)};
}

Outputs gated_linear_unit(const SourceNode& node, Builder& builder) {
    const Facts& gate = node.input(0)->facts;
    const Facts& linear = node.input(1)->facts;
    if (gate.type != linear.type || (gate.shape && linear.shape && !may_be_equal(*gate.shape, *linear.shape))) {
        fail(ErrorCode::kInvalidArgument, "the inputs must have one type and shape, but are {} and {}", to_string(gate),
             to_string(linear));
    }
    const std::string_view op = node.op == "SwiGLU" ? "Swish" : "Gelu";
    Edge* activated =
        builder.add(op, {widened_to_float32(node.input(0), builder)}, read_unary_function(op, node.attributes));
    return {builder.cast(builder.add("Mul", {activated, widened_to_float32(node.input(1), builder)}), gate.type)};
}

}  // namespace

std::vector<Lowering> math_lowerings() {
    return {
        {"Min", extreme},
        {"Max", extreme},
        {"Sum", sum},
        {"Mean", mean},
        {"Clip", clip},
        {"Celu", activation},
        {"Elu", activation},
        {"Gelu", activation},
        {"HardSigmoid", activation},
        {"LeakyRelu", activation},
        {"Shrink", activation},
        {"Swish", activation},
        {"ThresholdedRelu", activation},
        {"Mod", modulo},
        {"BitShift", bit_shift},
        {"ReduceSum", plain_reduction},
        {"ReduceMean", plain_reduction},
        {"ReduceProd", plain_reduction},
        {"ReduceMin", plain_reduction},
        {"ReduceMax", plain_reduction},
        {"ReduceL1", reduce_l1},
        {"ReduceL2", reduce_l2},
        {"ReduceSumSquare", reduce_sum_square},
        {"ReduceLogSum", reduce_log_sum},
        {"ReduceLogSumExp", reduce_log_sum_exp},
        {"ArgMin", with_parameters<read_arg_extreme>},
        {"ArgMax", with_parameters<read_arg_extreme>},
        {"CumSum", with_parameters<read_cumulative>},
        {"CumProd", with_parameters<read_cumulative>},
        {"LogCumSumExp", along_axis},
        {"Gemm", gemm},
        {"GroupedMatMul", grouped_matmul},
        {"SwiGLU", gated_linear_unit},
        {"GeGLU", gated_linear_unit},
        {"Einsum", lower_einsum},
    };
}

}  // namespace sardonyx
