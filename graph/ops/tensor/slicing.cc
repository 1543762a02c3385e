// Views of a part of a tensor.

#include "graph/ops/tensor/slicing.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

enum SliceInput : std::uint8_t { kStarts = 1, kEnds = 2, kAxes = 3, kSteps = 4 };

/// One axis of a Slice as the model gives it. Its bounds may be negative or out of range.
struct SliceRequest {
    size_t axis;
    Dim start;
    Dim end;
    Dim step;
};

struct Stretch {
    Dim start;
    int64_t step = 1;
    Dim count;
};

/// Nothing if the axes that are cut are unknown.
std::optional<std::vector<SliceRequest>> slice_requests(const Inference& call) {
    const std::optional<Dims> starts = call.input(kStarts).symbolic_elements();
    const std::optional<Dims> ends = call.input(kEnds).symbolic_elements();
    if (!starts || !ends) {
        require(!call.input(kStarts).constant || !call.input(kEnds).constant, "there are more bounds than axes");
        return std::nullopt;
    }
    const size_t count = starts->size();
    const std::optional<Integers> axes = call.has(kAxes) ? call.integers(kAxes) : axis_range(0, count);
    const std::optional<Dims> steps = call.has(kSteps) ? call.input(kSteps).symbolic_elements() : Dims(count, 1);
    if (!axes || !steps) {
        return std::nullopt;
    }
    require(ends->size() == count && axes->size() == count && steps->size() == count,
            "starts, ends, axes and steps must be equally long");
    std::vector<SliceRequest> requests;
    for (const int64_t axis : normalize_axes(*axes, call.rank(0))) {
        const size_t index = requests.size();
        require((*steps)[index] != 0, "a step is zero");
        requests.push_back({static_cast<size_t>(axis), (*starts)[index], (*ends)[index], (*steps)[index]});
    }
    return requests;
}

/// No size comes near this, and sums with it do not overflow.
constexpr int64_t kFar = int64_t{1} << 62;

/// A bound as a position between `least` and `most`.
Dim clamped_position(const Dim& bound, const Dim& size, const Dim& least, const Dim& most) {
    if (bound.is_fixed() && (bound >= kFar || bound <= -kFar)) {
        return bound > 0 ? most : minimum(least, most);
    }
    if (bound >= 0) {
        return minimum(bound, most);
    }
    return bound < 0 ? minimum(maximum(bound + size, least), most) : Dim();
}

Stretch resolve(const SliceRequest& request, const Dim& size) {
    if (!request.step.is_constant()) {
        return {};
    }
    const int64_t step = std::clamp(request.step.value(), -kFar, kFar);
    const Dim last = step > 0 ? size : size - 1;
    const Dim start = clamped_position(request.start, size, 0, last);
    const Dim end = clamped_position(request.end, size, step > 0 ? 0 : -1, last);
    return {start, step, ceil_divide(maximum(step > 0 ? end - start : start - end, 0), std::abs(step))};
}

void infer_slice(Inference& call) {
    const std::optional<std::vector<SliceRequest>> requests = slice_requests(call);
    if (!requests) {
        call.set_shape(Dims(call.rank(0)));
        return;
    }
    Dims shape = call.shape(0);
    for (const SliceRequest& request : *requests) {
        shape[request.axis] = resolve(request, shape[request.axis]).count;
    }
    call.set_shape(shape);

    const std::optional<Dims>& elements = call.input(0).elements;
    if (elements && shape.size() == 1 && requests->size() == 1 && shape[0].is_constant()) {
        const Stretch stretch = resolve(requests->front(), static_cast<int64_t>(elements->size()));
        Dims picked(shape[0].value());
        for (int64_t index = 0; index < std::ssize(picked) && stretch.start.is_constant(); ++index) {
            picked[index] = (*elements)[stretch.start.value() + index * stretch.step];
        }
        call.set_elements(picked);
    }
}

std::optional<View> view_slice(const Inference& call, const View& input, size_t /*output*/) {
    View view = input;
    for (const SliceRequest& request : slice_requests(call).value_or(std::vector<SliceRequest>())) {
        const Stretch stretch = resolve(request, input.shape[request.axis]);
        const Dim& stride = input.strides[request.axis];
        view.shape[request.axis] = stretch.count;
        view.offset = stretch.count == 0 ? view.offset : view.offset + stretch.start * stride;
        view.strides[request.axis] = stretch.step != 1 && stretch.count > 1 ? stride * stretch.step : stride;
    }
    return view;
}

std::vector<Dim> split_sizes(const Inference& call, const Dim& total) {
    const size_t parts = call.outputs().size();
    std::vector<Dim> sizes(parts);
    if (!call.has(1)) {
        sizes.assign(parts, ceil_divide(total, static_cast<int64_t>(parts)));
        sizes.back() = total - sizes.front() * static_cast<int64_t>(parts - 1);
        return sizes;
    }
    const std::optional<Dims> elements = call.input(1).symbolic_elements();
    const std::optional<Integers> numbers = elements ? std::nullopt : call.integers(1);
    if (!elements && !numbers) {
        return sizes;
    }
    sizes = elements ? std::vector<Dim>(elements->begin(), elements->end())
                     : std::vector<Dim>(numbers->begin(), numbers->end());
    require(sizes.size() == parts, "there are {} sizes for {} outputs", sizes.size(), parts);
    const Dim sum = std::accumulate(sizes.begin(), sizes.end(), Dim(0));
    if (differ(sum, total) || (sum.is_unknown() && std::ranges::all_of(sizes, &Dim::is_constant))) {
        fail(ErrorCode::kInvalidArgument, "the sizes {} do not add up to {}", to_string(call.planned_integers(1)),
             to_string(total));
    }
    return sizes;
}

void infer_split(Inference& call) {
    const size_t axis = axis_of(call);
    const std::vector<Dim> sizes = split_sizes(call, call.shape(0)[axis]);
    Dims shape = call.shape(0);
    for (size_t output = 0; output < sizes.size(); ++output) {
        shape[axis] = sizes[output];
        call.set_shape(shape, output);
    }
}

/// Each of thousands of outputs may ask, so the sizes are added up where they lie, and not read from the shapes.
Dim start_of_part(const Inference& call, size_t axis, size_t output) {
    if (!call.has(1)) {
        return call.planned_dims(0)[axis] * static_cast<int64_t>(output);
    }
    const std::optional<Tensor>& listed = call.input(1).constant;
    if (!listed || listed->type() != ElementType::kInt64) {
        const auto add_size = [&](const Dim& sum, const Facts& part) { return sum + part.shape.value()[axis]; };
        const std::span<const Facts> earlier = std::span(call.outputs()).first(output);
        return std::accumulate(earlier.begin(), earlier.end(), Dim(0), add_size);
    }
    const auto* sizes = static_cast<const std::byte*>(listed->data());
    int64_t start = 0;
    for (size_t earlier = 0; earlier < output; ++earlier) {
        int64_t size = 0;
        std::memcpy(&size, sizes + earlier * sizeof(size), sizeof(size));  // In a file they need not be aligned.
        start += size;
    }
    return start;
}

std::optional<View> view_split(const Inference& call, const View& input, size_t output) {
    const size_t axis = axis_of(call);
    const Dim offset = input.offset + start_of_part(call, axis, output) * input.strides[axis];
    return View{input.type, call.planned_dims(output), input.strides, offset};
}

void infer_diagonal(Inference& call) {
    const auto [first, second] = call.parameters<DiagonalParameters>();
    require(second < call.rank(0), "the input has no axis {}", second);
    Dims shape = call.shape(0);
    require(!differ(shape[first], shape[second]), "axes {} and {} must have one size", first, second);
    shape.erase(second);
    call.set_shape(shape);
}

std::optional<View> view_diagonal(const Inference& call, const View& input, size_t /*output*/) {
    const auto [first, second] = call.parameters<DiagonalParameters>();
    View diagonal = input;
    Dim& stride = diagonal.strides[first];
    stride = stride + input.strides[second];
    diagonal.shape.erase(second);
    diagonal.strides.erase(second);
    return diagonal;
}

}  // namespace

std::vector<Operator> slicing_operators() {
    return {
        {.name = "Slice",
         .inputs = {kData, kSizes, kSizes, kOptionalSizes, kOptionalSizes},
         .data_types = is_movable,
         .infer = infer_slice,
         .view = view_slice,
         .keeps_axes = true},
        {.name = "Split",
         .inputs = {kData, kOptionalSizes},
         .data_types = is_movable,
         .defaults = AlongAxis(0),
         .infer = infer_split,
         .view = view_split,
         .max_outputs = kAnyNumber,
         .keeps_axes = true},
        {.name = "Diagonal", .inputs = {kData}, .infer = infer_diagonal, .view = view_diagonal, .internal = true},
    };
}

}  // namespace sardonyx
