#include "graph/ops/products/conv.h"

#include "core/fail.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace {

std::vector<Facts> conv_types(const Node& node) {
    const ElementType data = node.input(0)->facts.type;
    require(is_float(data) || product_form(node).multiplies_codes(), "Conv does not take elements of type {}",
            type_name(data));
    return {{product_type(node)}};
}

/// `what` names the first axis of the weights.
void check_weights(const Inference& call, const ConvParameters& conv, std::string_view what) {
    const Dims& weights = call.shape(kWeightsInput);
    require(weights.size() >= 3, "the weights must have at least three axes");
    if (conv.groups < 1 || (weights[0].is_constant() && weights[0].value() % conv.groups != 0)) {
        fail(ErrorCode::kInvalidArgument, "{} {} cannot form {} groups", to_string(weights[0]), what, conv.groups);
    }
}

void check_channels(const Inference& call, const Dim& needed) {
    if (needed.is_unknown() || differ(call.shape(0)[1], needed)) {
        fail(ErrorCode::kInvalidArgument, "the input has {} channels, but the weights need {}",
             to_string(call.shape(0)[1]), to_string(needed));
    }
}

void check_kernel_and_bias(const Inference& call, const WindowParameters& window, const Dim& filters) {
    require(
        window.kernel_shape.empty() || may_be_equal(to_dims(window.kernel_shape), call.shape(kWeightsInput).from(2)),
        "attribute 'kernel_shape' differs from the weights");
    require(!call.has(kBiasInput) || (call.rank(kBiasInput) == 1 && !differ(call.shape(kBiasInput)[0], filters)),
            "the bias must be a vector with one element for each filter");
}

/// A vector of zero points for the weights has one for each filter.
void check_code_shapes(const Inference& call) {
    const Dims& filters = call.shape(kWeightZeroPointsInput);
    check_zero_points(call.shape(kDataZeroPointInput), {}, 0);
    check_zero_points(filters.size() == 1 ? Dims{filters[0], 1} : filters, {call.shape(kWeightsInput)[0], 1}, 1);
}

void infer_conv(Inference& call) {
    const ConvParameters& conv = conv_parameters(call.node());
    const Dims& weights = call.shape(kWeightsInput);
    check_weights(call, conv, "filters");
    const Dims shape = windowed_shape(conv.window, call.shape(0), weights[0], weights.from(2));
    check_channels(call, weights[1] * conv.groups);
    check_kernel_and_bias(call, conv.window, weights[0]);
    if (conv.form.weights == WeightFormat::kInt8) {
        check_code_shapes(call);
    }
    call.set_shape(shape_after_epilogue(call, shape));
}

std::string conv_variant(const Node& node) {
    const ProductForm& form = product_form(node);
    return describe_weights(form) + describe_epilogue(form.epilogue);
}

void infer_conv_transpose(Inference& call) {
    const ConvParameters& conv = conv_parameters(call.node());
    const Dims& weights = call.shape(kWeightsInput);
    check_weights(call, conv, "channels");
    const Dims shape =
        windowed_shape(conv.window, call.shape(0), weights[1] * conv.groups, weights.from(2), /*transposed=*/true);
    check_channels(call, weights[0]);
    check_kernel_and_bias(call, conv.window, shape[1]);
    call.set_shape(shape);
}

void infer_expanded_depthwise(Inference& call) {
    const WindowParameters& window = call.parameters<ExpandedDepthwiseParameters>().depthwise.window;
    const Dims& weights = call.shape(kWeightsInput);
    call.set_shape(windowed_shape(window, call.shape(0), weights[0], weights.from(2)));
    check_channels(call, call.shape(kExpansionWeightsInput)[1]);
}

void infer_pointwise_conv(Inference& call) {
    Dims shape = call.shape(0);
    for (size_t part = kFurtherPartsInput; part < call.input_count(); ++part) {
        const Dims& other = call.shape(part);
        for (const size_t axis : {0, 2, 3}) {
            if (differ(shape[axis], other[axis])) {
                fail(ErrorCode::kInvalidArgument, "{} and {} cannot be joined along their channels",
                     to_string(call.shape(0)), to_string(other));
            }
            shape[axis] = more_precise(shape[axis], other[axis]);
        }
    }
    shape[1] = call.shape(kWeightsInput)[0];
    call.set_shape(shape_after_epilogue(call, shape));
}

std::string pointwise_conv_variant(const Node& node) {
    return describe_epilogue(node.parameters.as<PointwiseConvParameters>().epilogue);
}

double expanded_depthwise_operations(const Inference& call) {
    return convolution_operations(call) +
           2 * static_cast<double>((product(call.shape(0)) * call.shape(kWeightsInput)[0]).value());
}

}  // namespace

std::vector<Operator> convolution_operators() {
    return {
        {.name = "Conv",
         .inputs = product_input_rules(),
         .data_types = is_number,
         .defaults = ConvParameters(),
         .output_types = conv_types,
         .infer = infer_conv,
         .operations = convolution_operations,
         .variant = conv_variant},
        {.name = "ConvTranspose",
         .inputs = {kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv_transpose,
         .operations = transposed_convolution_operations},
        {.name = kPointwiseConvOperator,
         .inputs = {kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_pointwise_conv,
         .operations = convolution_operations,
         .variant = pointwise_conv_variant,
         .variadic = true,
         .internal = true},
        {.name = kExpandedDepthwiseOperator,
         .inputs = {kData, kData, kOptionalData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_expanded_depthwise,
         .operations = expanded_depthwise_operations,
         .internal = true},
    };
}

}  // namespace sardonyx
