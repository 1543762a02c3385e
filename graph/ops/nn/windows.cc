#include "graph/ops/nn/windows.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

/// Keeps all arithmetic on window positions far from overflow.
constexpr int64_t kMaxSetting = int64_t{1} << 30;

/// One element of a list attribute, whose default is also the least value allowed.
int64_t setting(const Integers& values, std::string_view name, size_t index, size_t count, int64_t least) {
    if (values.empty()) {
        return least;
    }
    require(values.size() == count, "attribute '{}' has {} values, but needs {}", name, values.size(), count);
    require(values[index] >= least && values[index] <= kMaxSetting, "attribute '{}' cannot hold {}", name,
            values[index]);
    return values[index];
}

bool pads_to_same_size(const WindowParameters& window) {
    return window.auto_pad == AutoPad::kSameUpper || window.auto_pad == AutoPad::kSameLower;
}

/// All but the sizes, and the pads that depend on them.
WindowAxis axis_settings(const WindowParameters& window, size_t index, size_t count, int64_t taps, bool transposed) {
    require(taps >= 1 && taps <= kMaxSetting, "a kernel cannot have the size {}", taps);
    WindowAxis axis{.taps = taps,
                    .stride = setting(window.strides, "strides", index, count, 1),
                    .dilation = setting(window.dilations, "dilations", index, count, 1)};
    if (window.auto_pad == AutoPad::kExplicit && (!transposed || window.output_shape.empty())) {
        axis.pad_begin = setting(window.pads, "pads", index, 2 * count, 0);
        axis.pad_end = setting(window.pads, "pads", count + index, 2 * count, 0);
    }
    return axis;
}

Dim count_positions(const WindowParameters& window, const WindowAxis& axis, const Dim& size) {
    if (pads_to_same_size(window)) {
        return ceil_divide(size, axis.stride);
    }
    const Dim padded = size + (axis.pad_begin + axis.pad_end);
    const Dim slack = padded + ((window.ceil_mode ? axis.stride - 1 : 0) - axis.extent());
    if (slack < 0 && (size != 0 || slack < -axis.stride)) {
        fail(ErrorCode::kInvalidArgument, "a window of {} does not fit a padded input of {}", axis.extent(),
             to_string(padded));
    }
    const Dim count = (slack + axis.stride) / axis.stride;
    // Rounding up adds no window that would start in the padding at the end.
    return window.ceil_mode ? maximum(count - 1, minimum(count, ceil_divide(size + axis.pad_begin, axis.stride)))
                            : count;
}

WindowAxis resolve_axis(const WindowParameters& window, size_t index, size_t count, int64_t input_size, int64_t taps) {
    WindowAxis axis = axis_settings(window, index, count, taps, false);
    const Dim positions = count_positions(window, axis, input_size);
    require(positions.is_fixed(), "an input of {} is too large", input_size);
    axis.input_size = input_size;
    axis.output_size = positions.value();
    if (pads_to_same_size(window)) {
        const int64_t total = std::max<int64_t>((axis.output_size - 1) * axis.stride - input_size + axis.extent(), 0);
        axis.pad_begin = window.auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
        axis.pad_end = total - axis.pad_begin;
    }
    return axis;
}

/// The size that a ConvTranspose is told to give, in place of pads. Some exporters list the batch and channels too.
std::optional<Dim> requested_size(const WindowParameters& window, size_t index, size_t count, const Dim& same_size) {
    if (!window.output_shape.empty()) {
        const size_t skipped = window.output_shape.size() == count + 2 ? 2 : 0;
        return setting(window.output_shape, "output_shape", skipped + index, skipped + count, 0);
    }
    return pads_to_same_size(window) ? std::optional(same_size) : std::nullopt;
}

/// What the windows of a ConvTranspose reach, and what it gives of that.
struct Spread {
    Dim full;
    Dim given;
};

Spread spread_of(const WindowParameters& window, const WindowAxis& axis, size_t index, size_t count, const Dim& size) {
    const int64_t beyond = axis.extent() + setting(window.output_padding, "output_padding", index, count, 0);
    const Dim full = size * axis.stride + (beyond - axis.stride);
    const std::optional<Dim> requested = requested_size(window, index, count, size * axis.stride);
    const Dim given = requested ? *requested : full - (axis.pad_begin + axis.pad_end);
    if (given < 0) {
        fail(ErrorCode::kInvalidArgument, "pads of {} and {} exceed an output of {}", axis.pad_begin, axis.pad_end,
             to_string(full));
    }
    return {full, given};
}

WindowAxis resolve_transposed_axis(const WindowParameters& window, size_t index, size_t count, int64_t size,
                                   int64_t taps) {
    WindowAxis axis = axis_settings(window, index, count, taps, true);
    const auto [full, given] = spread_of(window, axis, index, count, size);
    require(full.is_fixed() && given.is_fixed(), "an input of {} is too large", size);
    axis.output_size = size;
    axis.input_size = given.value();
    if (!window.output_shape.empty() || pads_to_same_size(window)) {
        // An output that is longer than the windows reach is filled up at its end.
        const int64_t cropped = std::max<int64_t>(full.value() - given.value(), 0);
        axis.pad_begin = window.auto_pad == AutoPad::kSameUpper ? cropped / 2 : cropped - cropped / 2;
        axis.pad_end = full.value() - given.value() - axis.pad_begin;
    }
    return axis;
}

void infer_pool(Inference& call) {
    const WindowParameters& window = call.parameters<PoolParameters>().window;
    const Dims shape = windowed_shape(window, call.shape(0), call.input(0).dim(1), to_dims(window.kernel_shape));
    call.set_shape(shape);
    call.set_shape(shape, 1);
}

std::vector<Facts> maxima_and_index_types(const Node& node) {
    return {{node.input(0)->facts.type}, {ElementType::kInt64}};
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
    const auto& window = call.parameters<WindowParameters>();
    Dims shape = windowed_shape(window, call.shape(0), call.input(0).dim(1), to_dims(window.kernel_shape),
                                /*transposed=*/true);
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
                resolve_axis(call.parameters<WindowParameters>(), index, sizes->size(), (*sizes)[index], (*taps)[index])
                    .output_size);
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
    const auto& [window, groups] = call.parameters<DeformedWindowsParameters>();
    require(window.kernel_shape.empty() || may_be_equal(to_dims(window.kernel_shape), *kernel),
            "attribute 'kernel_shape' differs from the weights");
    const Dim channels = call.input(0).dim(1);

    require(groups >= 1 && groups <= kMaxSetting && (!channels.is_constant() || channels.value() % groups == 0),
            "{} channels cannot form {} offset groups", channels.value(), groups);
    const Dim taps = product(*kernel);
    Dims expected = windowed_shape(window, call.shape(0), taps * groups, *kernel);
    require(!to_shape(*kernel) || (expected[1] * std::ssize(*kernel)).is_constant(), "the kernel is too large");
    require(!call.has(3) || may_be_equal(call.shape(3), expected), "the mask must have the shape {}",
            to_string(expected));
    expected[1] = expected[1] * std::ssize(*kernel);
    require(may_be_equal(call.shape(2), expected), "the offsets must have the shape {}", to_string(expected));
    call.set_shape({expected[0], channels, product(expected.from(2)), taps});
}

}  // namespace

Dims windowed_shape(const WindowParameters& window, const Dims& input, const Dim& channels, const Dims& kernel,
                    bool transposed) {
    require(!kernel.empty() && input.size() == kernel.size() + 2, "the input has {} axes, but the kernel needs {}",
            input.size(), kernel.size() + 2);
    Dims shape{input[0], channels};
    for (size_t index = 0; index < kernel.size(); ++index) {
        const Dim& size = input[index + 2];
        shape.push_back(Dim());
        if (kernel[index].is_constant()) {
            const WindowAxis axis = axis_settings(window, index, kernel.size(), kernel[index].value(), transposed);
            shape.back() = transposed ? spread_of(window, axis, index, kernel.size(), size).given
                                      : count_positions(window, axis, size);
        }
    }
    return shape;
}

Window resolve_window(const WindowParameters& parameters, const Shape& input, std::span<const int64_t> kernel) {
    Window window;
    int64_t all_taps = 1;  // Kernels number and count those in the padding too, so their total must fit.
    for (size_t index = 0; index < kernel.size(); ++index) {
        window.push_back(resolve_axis(parameters, index, kernel.size(), input[index + 2], kernel[index]));
        all_taps = checked_multiply(all_taps, kernel[index]);
    }
    return window;
}

Window resolve_transposed_window(const WindowParameters& parameters, const Shape& input,
                                 std::span<const int64_t> kernel) {
    Window window;
    for (size_t index = 0; index < kernel.size(); ++index) {
        window.push_back(resolve_transposed_axis(parameters, index, kernel.size(), input[index + 2], kernel[index]));
    }
    return window;
}

std::vector<Operator> window_operators() {
    return {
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
