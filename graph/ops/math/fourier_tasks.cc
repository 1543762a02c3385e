#include "graph/ops/math/fourier_tasks.h"

#include <algorithm>

#include "graph/ops/math/signal.h"

namespace sardonyx {
namespace {

/// The signals along `axis` of a row-major tensor, with `columns` positions in the axes that follow.
SignalLayout signals_along(const Shape& shape, size_t axis, int64_t columns) {
    const int64_t parts = shape.back();
    return {.row_stride = shape[axis] * columns * parts,
            .column_stride = parts,
            .sample_stride = columns * parts,
            .samples = shape[axis],
            .is_complex = parts == 2};
}

}  // namespace

FourierTask dft_task(const Inference& call, const Shape& shape) {
    const size_t axis = dft_axis(call).value();
    const int64_t columns = element_count(shape.slice(axis + 1, shape.size() - 1));
    return {.rows = element_count(shape.slice(0, axis)),
            .columns = columns,
            .length = dft_length(call, axis).value(),
            .input = signals_along(shape, axis, columns),
            .output = signals_along(call.planned_shape(0), axis, columns),
            .inverse = call.parameters<FourierParameters>().inverse};
}

FourierTask stft_task(const Inference& call, const Shape& shape) {
    const int64_t parts = shape.size() == 3 ? shape[2] : 1;
    const int64_t length = stft_frame_length(call).value();
    // A step beyond the signal leaves one frame, and must not overflow the stride.
    const int64_t step = std::min(call.planned_integers(1).front(), shape[1]);
    const int64_t frames = call.planned_shape(0)[1];
    const int64_t bins = call.planned_shape(0)[2];
    return {.rows = shape[0],
            .columns = frames,
            .length = length,
            .input = {shape[1] * parts, step * parts, parts, length, parts == 2},
            .output = {frames * bins * 2, bins * 2, 2, bins, true}};
}

}  // namespace sardonyx
