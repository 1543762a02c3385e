// Views of a part of a tensor.

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/fail.h"
#include "core/rounding.h"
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
    int64_t start;
    int64_t step;
    int64_t count;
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

Stretch resolve(const SliceRequest& request, int64_t size) {
    if (size == 0) {
        return {.start = 0, .step = 1, .count = 0};
    }
    const auto from_front = [&](const Dim& bound) { return bound.value() < 0 ? bound.value() + size : bound.value(); };
    const int64_t step = std::clamp(request.step.value(), -size, size);
    const int64_t start = std::clamp<int64_t>(from_front(request.start), 0, step > 0 ? size : size - 1);
    const int64_t end = std::clamp<int64_t>(from_front(request.end), step > 0 ? 0 : -1, step > 0 ? size : size - 1);
    const int64_t distance = std::max<int64_t>(step > 0 ? end - start : start - end, 0);
    return {.start = distance > 0 ? start : 0, .step = step, .count = ceil_divide(distance, std::abs(step))};
}

bool is_constant(const SliceRequest& request) {
    return request.start.is_constant() && request.end.is_constant() && request.step.is_constant();
}

Dim sliced_size(const SliceRequest& request, const Dim& size) {
    if (is_constant(request) && size.is_constant()) {
        return resolve(request, size.value()).count;
    }
    const bool to_the_end = request.end == size || request.end == std::numeric_limits<int64_t>::max();
    return request.start == 0 && request.step == 1 && to_the_end ? size : Dim();
}

void infer_slice(Inference& call) {
    const std::optional<std::vector<SliceRequest>> requests = slice_requests(call);
    if (!requests) {
        call.set_shape(Dims(call.rank(0)));
        return;
    }
    Dims shape = call.shape(0);
    for (const SliceRequest& request : *requests) {
        shape[request.axis] = sliced_size(request, shape[request.axis]);
    }
    call.set_shape(shape);

    const std::optional<Dims>& elements = call.input(0).elements;
    if (elements && shape.size() == 1 && requests->size() == 1 && is_constant(requests->front())) {
        const Stretch stretch = resolve(requests->front(), static_cast<int64_t>(elements->size()));
        Dims picked;
        for (int64_t index = 0; index < stretch.count; ++index) {
            picked.push_back((*elements)[stretch.start + index * stretch.step]);
        }
        call.set_elements(picked);
    }
}

std::optional<View> view_slice(const Inference& call, const Geometry& input, size_t /*output*/) {
    View view{input};
    for (const SliceRequest& request : slice_requests(call).value_or(std::vector<SliceRequest>())) {
        const Stretch stretch = resolve(request, input.shape[request.axis]);
        view.offset += stretch.start * input.strides[request.axis];
        view.geometry.shape[request.axis] = stretch.count;
        view.geometry.strides[request.axis] *= stretch.step;
    }
    return view;
}

std::vector<Dim> split_sizes(const Inference& call, const Dim& total) {
    const size_t parts = call.outputs().size();
    std::vector<Dim> sizes(parts);
    if (!call.has(1)) {
        if (total.is_constant()) {
            const int64_t size = ceil_divide(total.value(), static_cast<int64_t>(parts));
            sizes.assign(parts, size);
            sizes.back() = total - Dim(size) * static_cast<int64_t>(parts - 1);
        }
    } else if (const std::optional<Integers> listed = call.integers(1)) {
        require(listed->size() == parts, "there are {} sizes for {} outputs", listed->size(), parts);
        sizes.assign(listed->begin(), listed->end());
        Dim sum = 0;
        for (const Dim& size : sizes) {
            sum = sum + size;
        }
        require(sum.is_constant() && !differ(sum, total), "the sizes {} do not add up to {}", to_string(*listed),
                to_string(total));
    }
    return sizes;
}

void infer_split(Inference& call) {
    const size_t axis = call.axis(0);
    const std::vector<Dim> sizes = split_sizes(call, call.shape(0)[axis]);
    Dims shape = call.shape(0);
    for (size_t output = 0; output < sizes.size(); ++output) {
        shape[axis] = sizes[output];
        call.set_shape(shape, output);
    }
}

/// Each of thousands of outputs may ask, so the sizes are added up where they lie, and not read from the shapes.
int64_t start_of_part(const Inference& call, size_t axis, size_t output) {
    if (!call.has(1)) {
        return call.planned_shape(0)[axis] * static_cast<int64_t>(output);
    }
    const std::optional<Tensor>& listed = call.input(1).constant;
    if (!listed || listed->type() != ElementType::kInt64) {
        const Integers sizes = call.planned_integers(1);
        return std::reduce(sizes.begin(), sizes.begin() + static_cast<std::ptrdiff_t>(output));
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

std::optional<View> view_split(const Inference& call, const Geometry& input, size_t output) {
    const size_t axis = call.axis(0);
    View view{input};
    view.geometry.shape = call.planned_shape(output);
    view.offset = start_of_part(call, axis, output) * input.strides[axis];
    return view;
}

/// Removes the axis `second`, which moves in step with the earlier axis `first`.
void infer_diagonal(Inference& call) {
    const size_t first = normalize_axis(call.attributes().integer("first"), call.rank(0));
    const size_t second = normalize_axis(call.attributes().integer("second"), call.rank(0));
    Dims shape = call.shape(0);
    require(!differ(shape[first], shape[second]), "axes {} and {} must have one size", first, second);
    shape.erase(second);
    call.set_shape(shape);
}

std::optional<View> view_diagonal(const Inference& call, const Geometry& input, size_t /*output*/) {
    const auto second = static_cast<size_t>(call.attributes().integer("second"));
    Geometry diagonal = input;
    diagonal.strides[call.attributes().integer("first")] += input.strides[second];
    return View{diagonal.without_axis(second)};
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
         .infer = infer_split,
         .view = view_split,
         .max_outputs = kAnyNumber,
         .keeps_axes = true},
        {.name = "Diagonal", .inputs = {kData}, .infer = infer_diagonal, .view = view_diagonal, .internal = true},
    };
}

}  // namespace sardonyx
