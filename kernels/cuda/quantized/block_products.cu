#include "kernels/cuda/quantized/block_products.h"

#include <bit>

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/gemm/products.h"
#include "kernels/cuda/quantized/block_weights.cuh"

namespace sardonyx::cuda {

Job multiply_by_blocks(Blas& blas, const BlockFormat& format, bool has_bias, const Geometry& output) {
    const ElementType type = output.type;
    const int64_t rows = output.element_count() / format.columns;
    const QuantizedColumns weights{.depth = format.depth,
                                   .columns = format.columns,
                                   .bits = static_cast<int>(format.bits),
                                   .block_shift = std::countr_zero(static_cast<std::uint64_t>(format.block_size)),
                                   .blocks = ceil_divide(format.depth, format.block_size),
                                   .scale_type = format.scale_type,
                                   .zero_point_type = format.zero_point_type};
    const int64_t groups = ceil_divide(format.depth, QuantizedColumns::kGroup);
    if (rows <= QuantizedVectorProduct::kMaxRows) {
        return job_of(QuantizedVectorProduct{format.columns, team_for(groups), weights, static_cast<int>(rows), type});
    }

    // With more rows, decoding all weights once costs less than the product on tensor cores saves.
    const Geometry decoded = Geometry::dense(type, {format.columns, format.depth});
    const Epilogue epilogue{has_bias ? std::optional(Geometry::dense(type, {format.columns})) : std::nullopt};
    Job job = multiply(blas, Geometry::dense(type, {rows, format.depth}), decoded.transposed(Shape{1, 0}), epilogue,
                       Geometry::dense(type, {rows, format.columns}));
    const size_t offset = job.reserve(decoded.byte_size());
    job.run = [offset, decoding = WeightDecoding{format.columns * groups, weights, groups, type},
               run = std::move(job.run)](const Addresses& at, Queue& queue) {
        launch(decoding, at.with(at.inputs, at.scratch + offset), queue);
        run(at.with({at.inputs[0], at.scratch + offset, at.inputs[2]}, at.output), queue);
    };
    return job;
}

}  // namespace sardonyx::cuda
