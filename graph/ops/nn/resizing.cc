#include "graph/ops/nn/resizing.h"

#include <cmath>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

enum ResizeInput : std::uint8_t { kResizeRegion = 1, kResizeScales = 2, kResizeSizes = 3 };

/// A plan may keep a table with an entry for each position along a resized axis.
constexpr double kMaxResizedLength = 0x1p30;

/// A scale that is kept as a quotient, because that of two sizes is rarely exact.
struct ResizeScale {
    double numerator = 1;
    double denominator = 1;

    [[nodiscard]] double value() const { return numerator / denominator; }
};

struct ResizeTarget {
    Dims shape;
    AxisVector<ResizeScale> scales;  ///< They hold where the shape is constant.
};

Shape resized_axes(const Inference& call) {
    const std::optional<Integers>& axes = call.parameters<ResizeParameters>().axes;
    return normalize_axes(axes ? *axes : axis_range(0, call.rank(0)), call.rank(0));
}

int64_t resized_length(double length) {
    require(length <= kMaxResizedLength, "an axis cannot be resized to {} elements", length);
    return static_cast<int64_t>(length);
}

Dim scaled_size(const Dim& size, double scale) {
    if (scale == 1) {
        return size;
    }
    const bool is_whole = scale == std::floor(scale) && scale <= kMaxResizedLength;
    const Dim multiple = is_whole ? size * static_cast<int64_t>(scale) : Dim();
    if (!size.is_constant() || multiple <= static_cast<int64_t>(kMaxResizedLength)) {
        return multiple;
    }
    // A fractional scale is a rounded float32, and rounding the product alike makes 10 times 0.7 come to 7.
    const double length = static_cast<double>(size.value()) * scale;
    return resized_length(is_whole || length > kMaxResizedLength ? length : static_cast<float>(length));
}

void apply_resize_scales(const std::vector<double>& scales, const Shape& axes, ResizeTarget& target) {
    require(scales.size() == axes.size(), "there are {} scales for {} axes", scales.size(), axes.size());
    for (size_t index = 0; index < axes.size(); ++index) {
        require(scales[index] > 0 && std::isfinite(scales[index]), "a scale cannot be {}", scales[index]);
        target.shape[axes[index]] = scaled_size(target.shape[axes[index]], scales[index]);
        target.scales[axes[index]] = {scales[index], 1};
    }
}

/// Scales are quotients of numbers, and would tie a plan to those, so they are left out unless they are wanted.
void apply_resize_sizes(const Dims& sizes, const Shape& axes, bool wants_scales, ResizeTarget& target) {
    require(sizes.size() == axes.size(), "there are {} sizes for {} axes", sizes.size(), axes.size());
    for (size_t index = 0; index < axes.size(); ++index) {
        Dim& size = target.shape[axes[index]];
        const bool is_valid = size > 0 && sizes[index] >= 0 && sizes[index] <= static_cast<int64_t>(kMaxResizedLength);
        if ((wants_scales || !is_valid) && differ(size, sizes[index])) {
            const auto wanted = static_cast<double>(sizes[index].value());
            require(wanted >= 0 && size != 0, "an axis of {} cannot be resized to {}", size.value(), wanted);
            target.scales[axes[index]] = {static_cast<double>(resized_length(wanted)),
                                          static_cast<double>(size.value())};
        }
        size = sizes[index];
    }
}

/// Gives all resized axes the smallest or the largest of their scales.
void keep_aspect_ratio(AspectPolicy policy, const Dims& input, const Shape& axes, ResizeTarget& target) {
    if (axes.empty()) {
        return;
    }
    const bool is_known = std::ranges::all_of(
        axes, [&](int64_t axis) { return input[axis].is_constant() && target.shape[axis].is_constant(); });
    const auto [least, most] = std::ranges::minmax(axes, {}, [&](int64_t axis) { return target.scales[axis].value(); });
    const ResizeScale scale = target.scales[policy == AspectPolicy::kNotLarger ? least : most];
    for (const int64_t axis : axes) {
        const double length = static_cast<double>(input[axis].value()) * scale.numerator / scale.denominator;
        target.shape[axis] = is_known ? Dim(resized_length(length + 0.5)) : Dim();
        target.scales[axis] = scale;
    }
}

ResizeTarget resize_target(const Inference& call, bool wants_scales) {
    const Shape axes = resized_axes(call);
    // Opset 11 spells an omitted input as an empty one.
    const auto length_of = [&](size_t index) { return call.has(index) ? product(call.shape(index)) : Dim(0); };
    const Dim scale_count = length_of(kResizeScales);
    const Dim size_count = length_of(kResizeSizes);
    require(scale_count != 0 || size_count != 0 || axes.empty(), "either scales or sizes must be given");
    require(!differ(scale_count, 0) || !differ(size_count, 0), "scales and sizes cannot both be given");

    ResizeTarget target{call.shape(0), AxisVector<ResizeScale>(call.rank(0))};
    if (differ(scale_count, 0) && call.input(kResizeScales).constant) {
        apply_resize_scales(to_doubles(*call.input(kResizeScales).constant), axes, target);
    } else if (differ(size_count, 0)) {
        require(size_count == std::ssize(axes), "there are {} sizes for {} axes", size_count.value(), axes.size());
        const AspectPolicy policy = call.parameters<ResizeParameters>().aspect;
        const Dims sizes = call.input(kResizeSizes).symbolic_elements().value_or(Dims(axes.size()));
        apply_resize_sizes(sizes, axes, wants_scales || policy != AspectPolicy::kStretch, target);
        if (policy != AspectPolicy::kStretch) {
            keep_aspect_ratio(policy, call.shape(0), axes, target);
        }
    } else {
        apply_resize_sizes(Dims(axes.size()), axes, wants_scales, target);
    }
    return target;
}

void infer_resize(Inference& call) {
    call.set_shape(resize_target(call, /*wants_scales=*/false).shape);
}

/// Spreads `length` outputs evenly from one input position to another.
void spread_between(ResizeAxis& axis, double start, double end, double length) {
    axis.step = end - start;
    axis.divisor = length - 1;
    axis.origin = start * axis.divisor;
}

void pin_to(ResizeAxis& axis, double position) {
    axis.step = 0;
    axis.divisor = 1;
    axis.origin = position;
}

void transform_coordinates(CoordinateMapping mode, const ResizeScale& scale, ResizeAxis& axis) {
    using enum CoordinateMapping;
    const auto input = static_cast<double>(axis.input_size);
    const auto output = static_cast<double>(axis.output_size);
    axis.step = scale.denominator;
    axis.divisor = scale.numerator;
    if (axis.output_size == 1 && (mode == kPytorchHalfPixel || mode == kAlignCorners)) {
        pin_to(axis, 0);
    } else if (mode == kHalfPixel || mode == kPytorchHalfPixel) {
        axis.origin = (scale.denominator - scale.numerator) / 2;
    } else if (mode == kHalfPixelSymmetric) {
        axis.origin = ((input - 1) * scale.numerator - (output - 1) * scale.denominator) / 2;
    } else if (mode == kTfHalfPixel) {
        axis.origin = scale.denominator / 2;
    } else if (mode == kAlignCorners) {
        spread_between(axis, 0, input - 1, output);
    }
}

void crop_to_region(const Inference& call, ResizeAxes& resolved) {
    const Shape axes = resized_axes(call);
    require(call.has(kResizeRegion), "tf_crop_and_resize needs the input 'roi'");
    const std::vector<double> region = to_doubles(call.input(kResizeRegion).constant.value());
    require(region.size() == 2 * axes.size(), "the roi has {} values for {} axes", region.size(), axes.size());
    for (size_t index = 0; index < axes.size(); ++index) {
        ResizeAxis& axis = resolved[axes[index]];
        const double start = region[index];
        const double end = region[axes.size() + index];
        require(std::abs(start) < kMaxResizedLength && std::abs(end) < kMaxResizedLength,
                "a roi cannot run from {} to {}", start, end);
        const auto last = static_cast<double>(axis.input_size - 1);
        if (axis.output_size > 1) {
            spread_between(axis, start * last, end * last, static_cast<double>(axis.output_size));
        } else if (axis.input_size > 1) {
            pin_to(axis, (start + end) / 2 * last);
        }
    }
}

}  // namespace

ResizeAxes resolve_resize(const Inference& call) {
    const ResizeTarget target = resize_target(call, /*wants_scales=*/true);
    const CoordinateMapping mode = call.parameters<ResizeParameters>().mapping;
    const bool crops = mode == CoordinateMapping::kCrop;
    ResizeAxes resolved;
    for (size_t index = 0; index < call.rank(0); ++index) {
        const ResizeScale& scale = target.scales[index];
        ResizeAxis axis{call.shape(0)[index].value(), target.shape[index].value(), scale.value()};
        if (!crops) {
            transform_coordinates(mode, scale, axis);
        }
        resolved.push_back(axis.scale == 1 ? ResizeAxis{axis.input_size, axis.output_size} : axis);
    }
    if (crops) {
        crop_to_region(call, resolved);
    }
    return resolved;
}

std::vector<Operator> resizing_operators() {
    constexpr InputRule kNumbers{.type = InputRule::Type::kNumber, .optional = true, .decides_shape = true};
    return {
        {.name = "Resize",
         .inputs = {kData, kNumbers, kNumbers, kOptionalSizes},
         .data_types = is_movable,
         .infer = infer_resize,
         .keeps_axes = true},
    };
}

}  // namespace sardonyx
