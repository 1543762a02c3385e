#include "providers/openvino/operators.h"

#include <limits>
#include <map>
#include <openvino/op/ops.hpp>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/nn/windows.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/reshaping.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx::openvino {
namespace {

namespace op = ov::op;
using Ports = ov::OutputVector;

template <typename Operation, typename... Arguments>
Port make(Arguments&&... arguments) {
    return std::make_shared<Operation>(std::forward<Arguments>(arguments)...)->output(0);
}

Port integers(const Integers& values) {
    return op::v0::Constant::create(ov::element::i64, {values.size()}, values);
}

Port index(int64_t value) {
    return op::v0::Constant::create(ov::element::i64, {}, {value});
}

Port number(float value, const Port& like) {
    return op::v0::Constant::create(like.get_element_type(), {}, {value});
}

size_t rank_of(const Call& call) {
    return call.node.input(0)->facts.rank().value();
}

Integers constant_integers(const Call& call, size_t input) {
    require(call.node.input(input)->is_constant(), "OpenVINO needs input {} to be a constant", input);
    return to_integers(call.node.input(input)->constant());
}

template <typename Operation>
Ports unary(const Call& call) {
    return {make<Operation>(call[0])};
}

template <typename Operation>
Ports binary(const Call& call) {
    require(call[0].get_element_type() == call[1].get_element_type(), "OpenVINO needs both inputs to have one type");
    return {make<Operation>(call[0], call[1])};
}

/// OpenVINO's maxima and minima, and what it builds from them, turn NaN into the other operand.
Port keeping_nan(const Port& input, const Port& result) {
    return make<op::v1::Select>(make<op::v10::IsNaN>(input), input, result);
}

/// OpenVINO's Greater is true of NaN.
Ports greater(const Call& call) {
    return binary<op::v1::Less>({call.node, {call[1], call[0]}});
}

template <typename Operation>
Ports extreme(const Call& call) {
    const Port result = binary<Operation>(call).front();
    return {is_float(call.node.output()->facts.type) ? keeping_nan(call[0], keeping_nan(call[1], result)) : result};
}

/// An ELU of no height joins a convolution as a Relu would, and keeps NaN. Its zeros are negative.
Ports relu(const Call& call) {
    const bool has_nan = is_float(call.node.output()->facts.type);
    return {has_nan ? make<op::v0::Abs>(make<op::v0::Elu>(call[0], 0.0)) : make<op::v0::Relu>(call[0])};
}

Ports exponential(const Call& call) {
    return {keeping_nan(call[0], make<op::v0::Exp>(call[0]))};
}

Ports divide(const Call& call) {
    require(is_float(call.node.output()->facts.type) || call.node.input(1)->facts.single_number().value_or(0) != 0,
            "OpenVINO does not report a division by zero");
    return {make<op::v1::Divide>(call[0], call[1], /*pythondiv=*/false)};
}

Ports gelu(const Call& call) {
    const bool is_tanh = unary_function(call.node).value().kind == UnaryKind::kGeluTanh;
    using Mode = op::GeluApproximationMode;
    return {make<op::v7::Gelu>(call[0], is_tanh ? Mode::TANH : Mode::ERF)};
}

Ports leaky_relu(const Call& call) {
    const float slope = unary_function(call.node).value().alpha;
    require(slope != 0, "OpenVINO loses NaN under a slope of zero");
    return {make<op::v0::PRelu>(call[0], number(slope, call[0]))};
}

Ports hard_sigmoid(const Call& call) {
    const UnaryFunction function = unary_function(call.node).value();
    const Port slope = number(function.alpha, call[0]);
    const Port offset = number(function.beta, call[0]);
    return {keeping_nan(call[0], make<op::v0::HardSigmoid>(call[0], slope, offset))};
}

Ports clip(const Call& call) {
    const std::optional<double> low = call.node.input(1)->facts.single_number();
    const std::optional<double> high = call.node.input(2)->facts.single_number();
    require(low && high && *low <= *high, "OpenVINO needs constant bounds in rising order");
    const Port result = make<op::v0::Clamp>(call[0], *low, *high);
    return {is_float(call.node.output()->facts.type) ? keeping_nan(call[0], result) : result};
}

Ports where(const Call& call) {
    return {make<op::v1::Select>(call[0], call[1], call[2])};
}

Ports cast(const Call& call) {
    const ElementType type = call.node.output()->facts.type;
    require(type == ElementType::kFloat32 || type == call.node.input(0)->facts.type,
            "OpenVINO may skip the rounding of a cast to {}", type_name(type));
    return {make<op::v0::Convert>(call[0], element_type(type))};
}

Ports matmul(const Call& call) {
    return {make<op::v0::MatMul>(call[0], call[1], false, matmul_parameters(call.node).transposes_weights)};
}

/// The window of a convolution or a pooling. `Sizes` holds pads, which only a convolution has signed.
template <typename Sizes>
struct Sliding {
    ov::Strides strides;
    ov::Strides dilations;
    Sizes pads_begin;
    Sizes pads_end;
    op::PadType mode = op::PadType::EXPLICIT;

    Sliding(const Call& call, const WindowParameters& window) {
        require(rank_of(call) >= 3 && rank_of(call) <= 5, "OpenVINO slides windows along one to three axes");
        const auto axes = static_cast<std::ptrdiff_t>(rank_of(call)) - 2;
        const auto listed = [&](const Integers& given, std::string_view name, std::ptrdiff_t count, int64_t least) {
            Integers values = given.empty() ? Integers(count, least) : given;
            require(std::ssize(values) == count && std::ranges::min(values) >= least, "attribute '{}' is wrong", name);
            return values;
        };
        std::ranges::copy(listed(window.strides, "strides", axes, 1), std::back_inserter(strides));
        std::ranges::copy(listed(window.dilations, "dilations", axes, 1), std::back_inserter(dilations));
        const Integers pads = listed(window.pads, "pads", 2 * axes, 0);
        pads_begin.assign(pads.begin(), pads.begin() + axes);
        pads_end.assign(pads.begin() + axes, pads.end());
        if (window.auto_pad == AutoPad::kSameUpper) {
            mode = op::PadType::SAME_UPPER;
        } else if (window.auto_pad == AutoPad::kSameLower) {
            mode = op::PadType::SAME_LOWER;
        } else if (window.auto_pad == AutoPad::kValid) {
            mode = op::PadType::VALID;
        }
    }
};

Ports convolution(const Call& call) {
    const Sliding<ov::CoordinateDiff> window(call, conv_parameters(call.node).window);
    const std::optional<Shape> filters = to_shape(call.node.input(1)->facts.shape.value());
    require(filters.has_value(), "OpenVINO needs the shape of the weights to be fixed");
    const int64_t groups = conv_parameters(call.node).groups;
    Port result;
    if (groups == 1) {
        result = make<op::v1::Convolution>(call[0], call[1], window.strides, window.pads_begin, window.pads_end,
                                           window.dilations, window.mode);
    } else {
        Integers grouped{groups, -1};
        grouped.insert(grouped.end(), filters->begin() + 1, filters->end());
        result = make<op::v1::GroupConvolution>(call[0], make<op::v1::Reshape>(call[1], integers(grouped), false),
                                                window.strides, window.pads_begin, window.pads_end, window.dilations,
                                                window.mode);
    }
    if (!call.has(2)) {
        return {result};
    }
    Integers per_channel(rank_of(call), 1);
    per_channel[1] = (*filters)[0];
    return {make<op::v1::Add>(result, make<op::v1::Reshape>(call[2], integers(per_channel), false))};
}

/// OpenVINO's max pooling passes over NaN and never gives minus infinity. Pooling the elements' kinds too finds both.
template <typename Pool>
Port pooled_maximum(const Port& input, const Pool& pool) {
    const auto value = [&](float scalar) { return number(scalar, input); };
    const Port minus_infinity = value(-std::numeric_limits<float>::infinity());
    const Port ordered = make<op::v1::Select>(make<op::v1::Equal>(input, minus_infinity), value(0), value(1));
    const Port kind = pool(make<op::v1::Select>(make<op::v10::IsNaN>(input), value(2), ordered));
    const Port largest = make<op::v1::Select>(make<op::v1::Less>(kind, value(1)), minus_infinity, pool(input));
    return make<op::v1::Select>(make<op::v1::Less>(value(1), kind), value(std::numeric_limits<float>::quiet_NaN()),
                                largest);
}

Ports pooling(const Call& call) {
    const auto& pool = call.node.parameters.as<PoolParameters>();
    const Sliding<ov::Shape> window(call, pool.window);
    const Integers& taps = pool.window.kernel_shape;
    const ov::Shape kernel(taps.begin(), taps.end());
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
        require(window.dilations[axis] == 1, "OpenVINO's pooling is not used with dilations");
        require(std::max(window.pads_begin[axis], window.pads_end[axis]) < kernel[axis],
                "a window might see only padding");
    }
    const bool rounds_up = pool.window.ceil_mode;
    require(!rounds_up || (call.node.is("MaxPool") && window.mode == op::PadType::EXPLICIT),
            "OpenVINO treats the last window of this `ceil_mode` differently");
    const auto rounding = rounds_up ? op::RoundingType::CEIL_TORCH : op::RoundingType::FLOOR;
    if (call.node.is("MaxPool")) {
        return {pooled_maximum(call[0], [&](const Port& input) {
            return make<op::v14::MaxPool>(input, window.strides, window.dilations, window.pads_begin, window.pads_end,
                                          kernel, rounding, window.mode);
        })};
    }
    return {make<op::v1::AvgPool>(call[0], window.strides, window.pads_begin, window.pads_end, kernel,
                                  !pool.counts_padding, rounding, window.mode)};
}

Ports global_pooling(const Call& call) {
    const Port axes = integers(axis_range(2, rank_of(call)));
    if (call.node.is("GlobalMaxPool")) {
        return {pooled_maximum(call[0], [&](const Port& input) { return make<op::v1::ReduceMax>(input, axes, true); })};
    }
    return {make<op::v1::ReduceMean>(call[0], axes, true)};
}

template <typename Reduction>
Ports reduce(const Call& call) {
    const auto& reduction = call.node.parameters.as<ReduceParameters>();
    Integers axes = call.has(1) ? constant_integers(call, 1) : Integers();
    if (axes.empty() && !reduction.empty_means_none) {
        axes = axis_range(0, rank_of(call));
    }
    return {axes.empty() ? call[0] : make<Reduction>(call[0], integers(axes), reduction.keeps_axes)};
}

template <typename Reduction>
Ports reduce_to_extreme(const Call& call) {
    require(!is_float(call.node.output()->facts.type), "OpenVINO gives a finite number where all terms are infinite");
    return reduce<Reduction>(call);
}

bool is_only_multiplied(const Edge& rows) {
    const auto multiplies = [&](const Use& use) { return use.node->is("MatMul") && use.node->input(1) != &rows; };
    return !rows.is_graph_output() && std::ranges::all_of(rows.uses(), multiplies);
}

/// OpenVINO spoils only part of a row that holds NaN. In an attention, which it fuses, the product spreads that.
template <typename Softmax>
Ports softmax(const Call& call) {
    const int64_t axis = call.node.parameters.as<AlongAxis>().axis;
    const Port result = make<Softmax>(call[0], axis);
    if (normalize_axis(axis, rank_of(call)) == rank_of(call) - 1 && is_only_multiplied(*call.node.output())) {
        return {result};
    }
    return {keeping_nan(make<op::v1::ReduceSum>(result, integers({axis}), true), result)};
}

Ports layer_normalization(const Call& call) {
    const auto& norm = call.node.parameters.as<NormalizationParameters>();
    const size_t axis = normalize_axis(norm.axis, rank_of(call));
    Port result = make<op::v6::MVN>(call[0], integers(axis_range(axis, rank_of(call))), true, norm.epsilon,
                                    op::MVNEpsMode::INSIDE_SQRT);
    if (call.has(1)) {
        result = make<op::v1::Multiply>(result, call[1]);
    }
    return {call.has(2) ? make<op::v1::Add>(result, call[2]) : result};
}

Ports identity(const Call& call) {
    return {call[0]};
}

Ports reshape(const Call& call) {
    return {make<op::v1::Reshape>(call[0], call[1], !call.node.parameters.as<ReshapeParameters>().allows_zero)};
}

Ports flatten(const Call& call) {
    require(call.node.parameters.as<AlongAxis>().axis == 1, "OpenVINO is given a Flatten only along axis 1");
    const Dim columns = call.node.output()->facts.dim(1);
    return {make<op::v1::Reshape>(call[0], integers({0, columns.is_constant() ? columns.value() : -1}), true)};
}

Ports squeeze(const Call& call) {
    return {call.has(1) ? make<op::v0::Squeeze>(call[0], integers(constant_integers(call, 1)))
                        : make<op::v0::Squeeze>(call[0])};
}

Ports unsqueeze(const Call& call) {
    return {make<op::v0::Unsqueeze>(call[0], integers(constant_integers(call, 1)))};
}

Ports transpose(const Call& call) {
    const Shape order = permutation_of(call.node, rank_of(call));
    return {make<op::v1::Transpose>(call[0], integers({order.begin(), order.end()}))};
}

Ports expand(const Call& call) {
    return {make<op::v3::Broadcast>(call[0], call[1], op::BroadcastType::BIDIRECTIONAL)};
}

Ports slice(const Call& call) {
    const Dim sliced_axes = call.node.input(1)->facts.dim(0);
    require(sliced_axes.is_constant(), "OpenVINO needs the number of sliced axes to be fixed");
    const auto count = static_cast<size_t>(sliced_axes.value());
    const Integers axes = call.has(3) ? constant_integers(call, 3) : axis_range(0, count);
    const Integers steps = call.has(4) ? constant_integers(call, 4) : Integers(count, 1);
    require(std::ranges::all_of(steps, [](int64_t step) { return step > 0; }),
            "OpenVINO clamps the bounds of a backward slice differently");
    return {make<op::v8::Slice>(call[0], call[1], call[2], integers(steps), integers(axes))};
}

Ports split(const Call& call) {
    const int64_t axis = call.node.parameters.as<AlongAxis>().axis;
    Integers sizes;
    for (const Edge* output : call.node.outputs()) {
        require(output->facts.dim(axis).is_constant(), "OpenVINO is given a Split only into parts of fixed size");
        sizes.push_back(output->facts.dim(axis).value());
    }
    return std::make_shared<op::v1::VariadicSplit>(call[0], index(axis), integers(sizes))->outputs();
}

Ports concat(const Call& call) {
    return {make<op::v0::Concat>(call.inputs, call.node.parameters.as<AlongAxis>().axis)};
}

Ports gather(const Call& call) {
    const int64_t axis = call.node.parameters.as<AlongAxis>().axis;
    const Dim size = call.node.input(0)->facts.dim(axis);
    // An axis that is not empty has a first and a last element.
    const int64_t sure_size = size.is_constant() ? size.value() : 1;
    const auto is_in_range = [&](int64_t position) { return position >= -sure_size && position < sure_size; };
    require(call.node.input(1)->is_constant() && std::ranges::all_of(constant_integers(call, 1), is_in_range),
            "OpenVINO does not report an index that is out of range");
    return {make<op::v8::Gather>(call[0], call[1], index(axis))};
}

Ports shape(const Call& call) {
    const auto [start, end] = call.node.parameters.as<ShapeParameters>();
    const Port sizes = make<op::v3::ShapeOf>(call[0]);
    if (start == 0 && end >= static_cast<int64_t>(kMaxRank)) {
        return {sizes};
    }
    return {make<op::v8::Slice>(sizes, integers({start}), integers({end}), integers({1}))};
}

}  // namespace

Translator find_translator(std::string_view name) {
    static const std::map<std::string_view, Translator> kTranslators{
        {"Abs", unary<op::v0::Abs>},
        {"Add", binary<op::v1::Add>},
        {"And", binary<op::v1::LogicalAnd>},
        {"AveragePool", pooling},
        {"Cast", cast},
        {"Clip", clip},
        {"Concat", concat},
        {"Conv", convolution},
        {"Cos", unary<op::v0::Cos>},
        {"Div", divide},
        {"Equal", binary<op::v1::Equal>},
        {"Erf", unary<op::v0::Erf>},
        {"Exp", exponential},
        {"Expand", expand},
        {"Flatten", flatten},
        {"Gather", gather},
        {"Gelu", gelu},
        {"GlobalAveragePool", global_pooling},
        {"GlobalMaxPool", global_pooling},
        {"Greater", greater},
        {"HardSigmoid", hard_sigmoid},
        {"HardSwish", unary<op::v4::HSwish>},
        {"Identity", identity},
        {"IsNaN", unary<op::v10::IsNaN>},
        {"LayerNormalization", layer_normalization},
        {"LeakyRelu", leaky_relu},
        {"Less", binary<op::v1::Less>},
        {"Log", unary<op::v0::Log>},
        {"LogSoftmax", softmax<op::v5::LogSoftmax>},
        {"MatMul", matmul},
        {"Max", extreme<op::v1::Maximum>},
        {"MaxPool", pooling},
        {"Min", extreme<op::v1::Minimum>},
        {"Mul", binary<op::v1::Multiply>},
        {"Neg", unary<op::v0::Negative>},
        {"Not", unary<op::v1::LogicalNot>},
        {"Or", binary<op::v1::LogicalOr>},
        {"Pow", binary<op::v1::Power>},
        {"ReduceMax", reduce_to_extreme<op::v1::ReduceMax>},
        {"ReduceMean", reduce<op::v1::ReduceMean>},
        {"ReduceMin", reduce_to_extreme<op::v1::ReduceMin>},
        {"ReduceSum", reduce<op::v1::ReduceSum>},
        {"Relu", relu},
        {"Reshape", reshape},
        {"Shape", shape},
        {"Sigmoid", unary<op::v0::Sigmoid>},
        {"Sin", unary<op::v0::Sin>},
        {"Slice", slice},
        {"Softmax", softmax<op::v8::Softmax>},
        {"Split", split},
        {"Sqrt", unary<op::v0::Sqrt>},
        {"Squeeze", squeeze},
        {"Sub", binary<op::v1::Subtract>},
        {"Tanh", unary<op::v0::Tanh>},
        {"Transpose", transpose},
        {"Unsqueeze", unsqueeze},
        {"Where", where},
    };
    const auto found = kTranslators.find(name);
    return found != kTranslators.end() ? found->second : nullptr;
}

ov::element::Type element_type(ElementType type) {
    switch (type) {
        case ElementType::kFloat32:
            return ov::element::f32;
        case ElementType::kFloat16:
            return ov::element::f16;
        case ElementType::kInt64:
            return ov::element::i64;
        case ElementType::kBool:
            return ov::element::boolean;
        default:
            return ov::element::dynamic;
    }
}

}  // namespace sardonyx::openvino
