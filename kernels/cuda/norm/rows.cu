#include "kernels/cuda/norm/rows.h"

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/norm/rows.cuh"

namespace sardonyx::cuda {

Job softmax(const Geometry& tensor, int64_t row_length, bool logarithm) {
    return job_of(RowSoftmax{.tasks = tensor.element_count() / row_length,
                             .team = team_for(ceil_divide(row_length, kQuadLanes)),
                             .rows = {tensor.type, row_length},
                             .logarithm = logarithm});
}

Job normalize(const Normalization& layer) {
    const Geometry& tensor = layer.tensor;
    const Geometry gain = layer.gain.broadcast_to(tensor.shape);
    const Geometry shift = layer.shift.broadcast_to(tensor.shape);
    const auto walk = [&](size_t first, size_t last) {
        return Walk<3>({tensor.axes(first, last), gain.axes(first, last), shift.axes(first, last)});
    };
    const Walk<3> across = walk(0, layer.axis);
    const Walk<3> within = walk(layer.axis, tensor.rank()).in_pieces_of(kQuadLanes);
    return job_of(RowNormalization{.tasks = across.piece_count(),
                                   .team = team_for(within.piece_count()),
                                   .rows = {tensor.type, element_count(tensor.shape.from(layer.axis))},
                                   .epsilon = layer.epsilon,
                                   .subtracts_mean = layer.subtracts_mean,
                                   .across = across,
                                   .within = within,
                                   .pieces = within.piece_count()});
}

}  // namespace sardonyx::cuda
