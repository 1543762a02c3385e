#include "graph/ops/windows.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/epilogue.h"
#include "graph/ops/families.h"

namespace sardonyx {
namespace {

/// Keeps all arithmetic on window positions far from overflow.
constexpr int64_t kMaxSetting = int64_t{1} << 30;

/// One element of a list attribute, whose default is also the least value allowed.
int64_t setting(const Attributes& attributes, std::string_view name, size_t index, size_t count, int64_t least) {
    if (!attributes.has(name)) {
        return least;
    }
    const Integers& values = attributes.integers(name);
    require(values.size() == count, "attribute '{}' has {} values, but needs {}", name, values.size(), count);
    require(values[index] >= least && values[index] <= kMaxSetting, "attribute '{}' cannot hold {}", name,
            values[index]);
    return values[index];
}

void pad_to_same_size(WindowAxis& axis, bool extra_at_end) {
    axis.output_size = ceil_divide(axis.input_size, axis.stride);
    const int64_t total = std::max<int64_t>((axis.output_size - 1) * axis.stride - axis.input_size + axis.extent(), 0);
    axis.pad_begin = extra_at_end ? total / 2 : total - total / 2;
    axis.pad_end = total - axis.pad_begin;
}

int64_t count_positions(const WindowAxis& axis, bool round_up) {
    const int64_t padded = checked_add(axis.input_size, axis.pad_begin + axis.pad_end);
    const int64_t slack = checked_add(padded - axis.extent(), round_up ? axis.stride - 1 : 0);
    require(slack >= 0, "a window of {} does not fit a padded input of {}", axis.extent(), padded);
    const int64_t count = slack / axis.stride + 1;
    const bool last_starts_in_padding = (count - 1) * axis.stride >= axis.input_size + axis.pad_begin;
    return round_up && last_starts_in_padding ? count - 1 : count;
}

WindowAxis resolve_axis(const Attributes& attributes, size_t index, size_t count, int64_t input_size, int64_t taps) {
    require(taps >= 1 && taps <= kMaxSetting, "a kernel cannot have the size {}", taps);
    WindowAxis axis{.input_size = input_size,
                    .taps = taps,
                    .stride = setting(attributes, "strides", index, count, 1),
                    .dilation = setting(attributes, "dilations", index, count, 1)};
    const std::string_view mode = attributes.text("auto_pad", "NOTSET");
    if (mode == "SAME_UPPER" || mode == "SAME_LOWER") {
        pad_to_same_size(axis, mode == "SAME_UPPER");
    } else if (mode == "VALID") {
        axis.output_size = count_positions(axis, attributes.flag("ceil_mode"));
    } else {
        require(mode == "NOTSET" || mode.empty(), "attribute 'auto_pad' cannot be '{}'", mode);
        axis.pad_begin = setting(attributes, "pads", index, 2 * count, 0);
        axis.pad_end = setting(attributes, "pads", count + index, 2 * count, 0);
        axis.output_size = count_positions(axis, attributes.flag("ceil_mode"));
    }
    return axis;
}

Dims windowed_shape(const Inference& call, const Dim& channels, const Dims& kernel) {
    const Dims& input = call.shape(0);
    require(!kernel.empty() && input.size() == kernel.size() + 2, "the input has {} axes, but the kernel needs {}",
            input.size(), kernel.size() + 2);
    Dims shape{input[0], channels};
    for (size_t index = 0; index < kernel.size(); ++index) {
        const Dim& size = input[index + 2];
        shape.push_back(Dim());
        if (size.is_constant() && kernel[index].is_constant()) {
            shape.back() =
                resolve_axis(call.attributes(), index, kernel.size(), size.value(), kernel[index].value()).output_size;
        }
    }
    return shape;
}

void infer_conv(Inference& call) {
    const Dims& weights = call.shape(1);
    require(weights.size() >= 3, "the weights must have at least three axes");
    require(!call.attributes().flag("ceil_mode"), "a convolution has no attribute 'ceil_mode'");
    const Dims shape = windowed_shape(call, weights[0], weights.from(2));
    const int64_t groups = call.attributes().integer("group", 1);
    require(groups >= 1 && (!weights[0].is_constant() || weights[0].value() % groups == 0),
            "{} filters cannot form {} groups", weights[0].value(), groups);
    const Dim channels = weights[1] * groups;
    require(!channels.is_unknown() && !differ(call.shape(0)[1], channels),
            "the input has {} channels, but the weights need {}", call.shape(0)[1].value(), channels.value());
    if (call.attributes().has("kernel_shape")) {
        const Dims declared = to_dims(call.attributes().integers("kernel_shape"));
        require(may_be_equal(declared, weights.from(2)), "attribute 'kernel_shape' differs from the weights");
    }
    require(!call.has(kBiasInput) || (call.rank(kBiasInput) == 1 && !differ(call.shape(kBiasInput)[0], weights[0])),
            "the bias must be a vector with one element for each filter");
    call.set_shape(call.has(kResidualInput) ? broadcast_dims(shape, call.shape(kResidualInput)) : shape);
}

void infer_pool(Inference& call) {
    call.set_shape(windowed_shape(call, call.input(0).dim(1), to_dims(call.attributes().integers("kernel_shape"))));
}

}  // namespace

Window resolve_window(const Attributes& attributes, const Shape& input, std::span<const int64_t> kernel) {
    Window window;
    for (size_t index = 0; index < kernel.size(); ++index) {
        window.push_back(resolve_axis(attributes, index, kernel.size(), input[index + 2], kernel[index]));
    }
    return window;
}

std::vector<Operator> window_operators() {
    return {
        {.name = "Conv", .inputs = {kData, kData, kOptionalData}, .data_types = is_float, .infer = infer_conv},
        {.name = "FusedConv",
         .inputs = {kData, kData, kOptionalData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv,
         .internal = true},
        {.name = "MaxPool", .inputs = {kData}, .data_types = is_number, .infer = infer_pool},
        {.name = "AveragePool", .inputs = {kData}, .data_types = is_float, .infer = infer_pool},
    };
}

}  // namespace sardonyx
