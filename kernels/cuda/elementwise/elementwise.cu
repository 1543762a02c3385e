#include "kernels/cuda/elementwise/elementwise.h"

#include <algorithm>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/elementwise/maps.cuh"

namespace sardonyx::cuda {
namespace {

using Form = ScalarFunction::Form;

template <typename Number>
Job map_in(const ScalarFunction& function, std::span<const Geometry> inputs, const Geometry& output) {
    constexpr int kLanes = ScalarMap<Number>::kLanes;
    std::array<Geometry, 4> tensors{output};
    for (size_t index = 0; index < inputs.size(); ++index) {
        tensors[index + 1] = inputs[index].broadcast_to(output.shape);
    }
    align_axes(std::span(tensors).first(inputs.size() + 1));
    const Pieces pieces(tensors[0].shape, kLanes);
    ScalarMap<Number> map{pieces.count(), pieces, function, {output.type, Locator(tensors[0], kLanes)}};
    for (size_t index = 0; index < inputs.size(); ++index) {
        map.inputs[index] = {inputs[index].type, Locator(tensors[index + 1], kLanes)};
    }
    map.has_integer_exponents =
        function.form == Form::kBinary && function.binary == BinaryKind::kPower && !is_float(inputs[1].type);
    return job_of(map);
}

/// The function as a program or a cast, if it is either of those on floats.
std::optional<Job> map_floats(const ScalarFunction& function, std::span<const Geometry> inputs,
                              const Geometry& output) {
    const auto is_like_output = [&](const Geometry& input) { return input.type == output.type; };
    if (is_device_float(output.type) && std::ranges::all_of(inputs, is_like_output)) {
        if (function.form == Form::kUnary) {
            return run_program({function.unary}, inputs, output);
        }
        if (function.form == Form::kBinary) {
            return run_program({BinaryStep{function.binary, 1}}, inputs, output);
        }
    }
    const bool is_cast = function.form == Form::kUnary && function.unary.kind == UnaryKind::kIdentity;
    return is_cast ? cast_floats(inputs[0], output) : std::nullopt;
}

}  // namespace

bool is_activation(UnaryKind kind) {
    return is_common(kind);
}

Job map_elements(const ScalarFunction& function, std::span<const Geometry> inputs, const Geometry& output) {
    if (function.form == Form::kUnary) {
        inputs = inputs.first(1);
    }
    if (std::optional<Job> job = map_floats(function, inputs, output)) {
        return *std::move(job);
    }
    if (std::ranges::count(inputs, ElementType::kFloat64, &Geometry::type) > 0) {
        return map_in<double>(function, inputs, output);
    }
    return std::ranges::any_of(inputs, is_float, &Geometry::type) ? map_in<float>(function, inputs, output)
                                                                  : map_in<int64_t>(function, inputs, output);
}

Job fill_range(const Geometry& output) {
    const int64_t count = output.element_count();
    if (output.type == ElementType::kFloat64) {
        return job_of(Progression<double>{count, output.type});
    }
    return is_float(output.type) ? job_of(Progression<float>{count, output.type})
                                 : job_of(Progression<int64_t>{count, output.type});
}

}  // namespace sardonyx::cuda
