#include "kernels/cuda/elementwise/elementwise.h"

#include <algorithm>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/elementwise/maps.cuh"

namespace sardonyx::cuda {
namespace {

MapOperands map_operands(std::span<const Geometry> inputs, const Geometry& output, int piece_length) {
    std::array<Geometry, 4> tensors{output};
    for (size_t index = 0; index < 3; ++index) {
        tensors[index + 1] = index < inputs.size() ? inputs[index].broadcast_to(output.shape) : absent(output.shape);
    }
    return {Walk<4>::in_memory_order(tensors).in_pieces_of(piece_length),
            {tensors[0].type, tensors[1].type, tensors[2].type, tensors[3].type}};
}

Job float_map(BinaryKind binary, const UnaryFunction& activation, std::span<const Geometry> inputs,
              const Geometry& output) {
    const MapOperands operands = map_operands(inputs, output, kQuadLanes);
    return job_of(FloatMap{operands.walk.piece_count(), operands, binary, activation});
}

}  // namespace

bool is_activation(UnaryKind kind) {
    return is_common(kind);
}

Job map_elements(const ScalarFunction& function, std::span<const Geometry> inputs, const Geometry& output) {
    if (is_device_float(output.type) && std::ranges::all_of(inputs, is_device_float, &Geometry::type)) {
        if (function.form == ScalarFunction::Form::kUnary && is_common(function.unary.kind)) {
            return float_map(BinaryKind::kAdd, function.unary, inputs.first(1), output);
        }
        if (function.form == ScalarFunction::Form::kBinary && is_common(function.binary)) {
            return float_map(function.binary, {}, inputs, output);
        }
    }
    const MapOperands operands = map_operands(inputs, output, 1);
    if (std::ranges::any_of(inputs, is_float, &Geometry::type)) {
        return job_of(ScalarMap<double>{output.element_count(), operands, function});
    }
    return job_of(ScalarMap<int64_t>{output.element_count(), operands, function});
}

Job sum_and_activate(std::span<const Geometry> terms, const UnaryFunction& activation, const Geometry& output) {
    return float_map(BinaryKind::kAdd, activation, terms, output);
}

Job fill_range(const Geometry& output) {
    return is_float(output.type) ? job_of(Progression<double>{output.element_count(), output.type})
                                 : job_of(Progression<int64_t>{output.element_count(), output.type});
}

}  // namespace sardonyx::cuda
