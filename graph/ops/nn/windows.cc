#include "graph/ops/nn/windows.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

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
    if (axis.input_size == 0 && slack < 0 && slack >= -axis.stride) {
        return 0;
    }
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

/// The size that a ConvTranspose is told to give, in place of pads. Some exporters list the batch and channels too.
std::optional<int64_t> requested_size(const Attributes& attributes, size_t index, size_t count, int64_t same_size) {
    if (attributes.has("output_shape")) {
        const size_t skipped = attributes.integers("output_shape").size() == count + 2 ? 2 : 0;
        return setting(attributes, "output_shape", skipped + index, skipped + count, 0);
    }
    return attributes.text("auto_pad", "").starts_with("SAME") ? std::optional(same_size) : std::nullopt;
}

WindowAxis resolve_transposed_axis(const Attributes& attributes, size_t index, size_t count, int64_t size,
                                   int64_t taps) {
    require(taps >= 1 && taps <= kMaxSetting, "a kernel cannot have the size {}", taps);
    const std::string_view mode = attributes.text("auto_pad", "NOTSET");
    require(mode.empty() || mode == "NOTSET" || mode == "VALID" || mode == "SAME_UPPER" || mode == "SAME_LOWER",
            "attribute 'auto_pad' cannot be '{}'", mode);
    WindowAxis axis{.output_size = size,
                    .taps = taps,
                    .stride = setting(attributes, "strides", index, count, 1),
                    .dilation = setting(attributes, "dilations", index, count, 1)};
    const int64_t same_size = checked_multiply(size, axis.stride);
    const int64_t full_size =
        checked_add(same_size - axis.stride, axis.extent() + setting(attributes, "output_padding", index, count, 0));
    if (const std::optional<int64_t> requested = requested_size(attributes, index, count, same_size)) {
        // An output that is longer than the windows reach is filled up at its end.
        const int64_t cropped = std::max<int64_t>(full_size - *requested, 0);
        axis.pad_begin = mode == "SAME_UPPER" ? cropped / 2 : cropped - cropped / 2;
        axis.pad_end = full_size - *requested - axis.pad_begin;
    } else if (mode != "VALID") {
        axis.pad_begin = setting(attributes, "pads", index, 2 * count, 0);
        axis.pad_end = setting(attributes, "pads", count + index, 2 * count, 0);
    }
    axis.input_size = full_size - axis.pad_begin - axis.pad_end;
    require(axis.input_size >= 0, "pads of {} and {} exceed an output of {}", axis.pad_begin, axis.pad_end, full_size);
    return axis;
}

Dims windowed_shape(const Inference& call, const Dim& channels, const Dims& kernel, bool transposed = false) {
    const Dims& input = call.shape(0);
    require(!kernel.empty() && input.size() == kernel.size() + 2, "the input has {} axes, but the kernel needs {}",
            input.size(), kernel.size() + 2);
    Dims shape{input[0], channels};
    for (size_t index = 0; index < kernel.size(); ++index) {
        const Dim& size = input[index + 2];
        shape.push_back(Dim());
        if (size.is_constant() && kernel[index].is_constant()) {
            const auto resolve = transposed ? resolve_transposed_axis : resolve_axis;
            const WindowAxis axis =
                resolve(call.attributes(), index, kernel.size(), size.value(), kernel[index].value());
            shape.back() = transposed ? axis.input_size : axis.output_size;
        }
    }
    return shape;
}

void check_kernel_and_bias(const Inference& call, const Dim& filters) {
    if (call.attributes().has("kernel_shape")) {
        const Dims declared = to_dims(call.attributes().integers("kernel_shape"));
        require(may_be_equal(declared, call.shape(1).from(2)), "attribute 'kernel_shape' differs from the weights");
    }
    require(!call.has(kBiasInput) || (call.rank(kBiasInput) == 1 && !differ(call.shape(kBiasInput)[0], filters)),
            "the bias must be a vector with one element for each filter");
}

void infer_conv(Inference& call) {
    const Dims& weights = call.shape(1);
    require(weights.size() >= 3, "the weights must have at least three axes");
    const Dims shape = windowed_shape(call, weights[0], weights.from(2));
    const int64_t groups = call.attributes().integer("group", 1);
    require(groups >= 1 && (!weights[0].is_constant() || weights[0].value() % groups == 0),
            "{} filters cannot form {} groups", weights[0].value(), groups);
    const Dim channels = weights[1] * groups;
    require(!channels.is_unknown() && !differ(call.shape(0)[1], channels),
            "the input has {} channels, but the weights need {}", call.shape(0)[1].value(), channels.value());
    check_kernel_and_bias(call, weights[0]);
    call.set_shape(call.has(kResidualInput) ? broadcast_dims(shape, call.shape(kResidualInput)) : shape);
}

void infer_expanded_depthwise(Inference& call) {
    call.set_shape(windowed_shape(call, call.shape(1)[0], call.shape(1).from(2)));
    require(!differ(call.shape(0)[1], call.shape(3)[1]), "the input has {} channels, but the weights need {}",
            call.shape(0)[1].value(), call.shape(3)[1].value());
}

double expanded_depthwise_operations(const Inference& call) {
    return convolution_operations(call) + 2 * static_cast<double>((product(call.shape(0)) * call.shape(1)[0]).value());
}

void infer_pool(Inference& call) {
    const Dims shape = windowed_shape(call, call.input(0).dim(1), to_dims(call.attributes().integers("kernel_shape")));
    call.set_shape(shape);
    call.set_shape(shape, 1);
}

std::vector<Facts> maxima_and_index_types(const Node& node) {
    return {{node.input(0)->facts.type}, {ElementType::kInt64}};
}

void infer_conv_transpose(Inference& call) {
    const Dims& weights = call.shape(1);
    require(weights.size() >= 3, "the weights must have at least three axes");
    const int64_t groups = call.attributes().integer("group", 1);
    require(groups >= 1 && (!weights[0].is_constant() || weights[0].value() % groups == 0),
            "{} channels cannot form {} groups", weights[0].value(), groups);
    const Dims shape = windowed_shape(call, weights[1] * groups, weights.from(2), /*transposed=*/true);
    require(!differ(call.shape(0)[1], weights[0]), "the input has {} channels, but the weights need {}",
            call.shape(0)[1].value(), weights[0].value());
    check_kernel_and_bias(call, shape[1]);
    call.set_shape(shape);
}

/// The sizes that an input lists, some of which may be unknown. There are none if even their number is.
std::optional<Dims> listed_window_sizes(const Inference& call, size_t index) {
    require(call.rank(index) == 1, "input {} must be a vector", index);
    if (call.shape(index)[0].is_constant() && call.shape(index)[0].value() > static_cast<int64_t>(kMaxRank)) {
        fail_rank_limit();
    }
    return call.input(index).symbolic_elements();
}

void infer_max_unpool(Inference& call) {
    require(may_be_equal(call.shape(0), call.shape(1)), "the values and the indices must have one shape");
    const Dims kernel = to_dims(call.attributes().integers("kernel_shape"));
    Dims shape = windowed_shape(call, call.input(0).dim(1), kernel, /*transposed=*/true);
    if (call.has(2)) {
        const Dims wanted = listed_window_sizes(call, 2).value_or(Dims(shape.size()));
        require(wanted.size() == shape.size() && may_be_equal(wanted.slice(0, 2), shape.slice(0, 2)),
                "the input cannot be unpooled to {}", to_string(wanted));
        shape = wanted;
    }
    call.set_shape(shape);
}

void infer_col2im(Inference& call) {
    const Dims& columns = call.shape(0);
    require(columns.size() == 3, "the input must have three axes");
    const std::optional<Dims> image = listed_window_sizes(call, 1);
    const std::optional<Dims> block = listed_window_sizes(call, 2);
    if (!image || !block) {
        return;
    }
    require(!image->empty() && image->size() == block->size(), "an image of {} cannot have blocks of {}",
            to_string(*image), to_string(*block));
    Dims shape{columns[0], Dim()};
    shape.append(*image);
    const std::optional<Shape> sizes = to_shape(*image);
    const std::optional<Shape> taps = to_shape(*block);
    if (sizes && taps) {
        Shape blocks;
        for (size_t index = 0; index < sizes->size(); ++index) {
            require((*sizes)[index] >= 0, "an image cannot have the size {}", (*sizes)[index]);
            blocks.push_back(
                resolve_axis(call.attributes(), index, sizes->size(), (*sizes)[index], (*taps)[index]).output_size);
        }
        require(!differ(columns[2], element_count(blocks)), "the input has {} blocks, but the image needs {}",
                columns[2].value(), element_count(blocks));
        require(!columns[1].is_constant() || columns[1].value() % element_count(*taps) == 0,
                "{} rows cannot form blocks of {}", columns[1].value(), element_count(*taps));
        shape[1] = columns[1] / element_count(*taps);
    }
    call.set_shape(shape);
}

/// The inputs are a DeformConv's image, kernel shape, offsets and mask. The output holds what each window sees, as
/// [batch, channels, windows, taps].
void infer_deformed_windows(Inference& call) {
    const std::optional<Dims> kernel = listed_window_sizes(call, 1);
    if (!kernel) {
        call.set_shape(Dims(4));
        return;
    }
    require(!call.attributes().has("kernel_shape") ||
                may_be_equal(to_dims(call.attributes().integers("kernel_shape")), *kernel),
            "attribute 'kernel_shape' differs from the weights");
    const Dim channels = call.input(0).dim(1);
    const int64_t groups = call.attributes().integer("offset_group", 1);
    require(groups >= 1 && groups <= kMaxSetting && (!channels.is_constant() || channels.value() % groups == 0),
            "{} channels cannot form {} offset groups", channels.value(), groups);
    const Dim taps = product(*kernel);
    Dims expected = windowed_shape(call, taps * groups, *kernel);
    require(!to_shape(*kernel) || (expected[1] * std::ssize(*kernel)).is_constant(), "the kernel is too large");
    require(!call.has(3) || may_be_equal(call.shape(3), expected), "the mask must have the shape {}",
            to_string(expected));
    expected[1] = expected[1] * std::ssize(*kernel);
    require(may_be_equal(call.shape(2), expected), "the offsets must have the shape {}", to_string(expected));
    call.set_shape({expected[0], channels, product(expected.from(2)), taps});
}

}  // namespace

Window resolve_window(const Attributes& attributes, const Shape& input, std::span<const int64_t> kernel) {
    Window window;
    int64_t all_taps = 1;  // Kernels number and count those in the padding too, so their total must fit.
    for (size_t index = 0; index < kernel.size(); ++index) {
        window.push_back(resolve_axis(attributes, index, kernel.size(), input[index + 2], kernel[index]));
        all_taps = checked_multiply(all_taps, kernel[index]);
    }
    return window;
}

Window resolve_transposed_window(const Attributes& attributes, const Shape& input, std::span<const int64_t> kernel) {
    Window window;
    for (size_t index = 0; index < kernel.size(); ++index) {
        window.push_back(resolve_transposed_axis(attributes, index, kernel.size(), input[index + 2], kernel[index]));
    }
    return window;
}

std::vector<Operator> window_operators() {
    return {
        {.name = "Conv",
         .inputs = {kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv,
         .operations = convolution_operations},
        {.name = "FusedConv",
         .inputs = {kData, kData, kOptionalData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv,
         .operations = convolution_operations,
         .internal = true},
        {.name = "HalfWeightConv",
         .inputs = {kData, kAnyTensor, kOptionalData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv,
         .operations = convolution_operations,
         .internal = true},
        {.name = "ExpandedDepthwiseConv",
         .inputs = {kData, kData, kOptionalData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_expanded_depthwise,
         .operations = expanded_depthwise_operations,
         .internal = true},
        {.name = "MaxPool", .inputs = {kData}, .data_types = is_number, .infer = infer_pool},
        {.name = "AveragePool", .inputs = {kData}, .data_types = is_float, .infer = infer_pool},
        {.name = "SumPool", .inputs = {kData}, .data_types = is_float, .infer = infer_pool, .internal = true},
        {.name = "MaxPoolWithIndices",
         .inputs = {kData},
         .data_types = is_number,
         .output_types = maxima_and_index_types,
         .infer = infer_pool,
         .max_outputs = 2,
         .internal = true},
        {.name = "MaxUnpool",
         .inputs = {kData, kIndices, kOptionalSizes},
         .data_types = is_float,
         .infer = infer_max_unpool},
        {.name = "ConvTranspose",
         .inputs = {kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_conv_transpose,
         .operations = transposed_convolution_operations},
        {.name = "Col2Im", .inputs = {kData, kSizes, kSizes}, .infer = infer_col2im},
        {.name = "StringCol2Im",
         .inputs = {kData, kIndices, kIndices},
         .data_types = [](ElementType type) { return type == ElementType::kString; },
         .infer = infer_col2im,
         .eager = true,
         .internal = true},
        {.name = "DeformedWindows",
         .inputs = {kData, kSizes, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_deformed_windows,
         .internal = true},
    };
}

}  // namespace sardonyx
