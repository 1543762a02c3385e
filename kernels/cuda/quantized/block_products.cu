#include "kernels/cuda/quantized/block_products.h"

#include <bit>

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/gemm/products.h"
#include "kernels/cuda/quantized/block_gemv.cuh"
#include "kernels/cuda/quantized/block_tiles.cuh"

namespace sardonyx::cuda {
namespace {

/// Each row decodes the weights anew.
constexpr int64_t kMaxDotProductRows = 4;

QuantizedColumns columns_of(const BlockWeights& weights) {
    const BlockFormat& format = weights.format;
    return QuantizedColumns{.depth = format.depth,
                            .columns = format.columns,
                            .blocks = ceil_divide(format.depth, format.block_size),
                            .bits = static_cast<int>(format.bits),
                            .block_shift = std::countr_zero(static_cast<std::uint64_t>(format.block_size)),
                            .scale_type = format.scale_type,
                            .zero_point_type = format.zero_point_type,
                            .has_groups = weights.has_groups};
}

bool suits_gemv(const BlockWeights& weights) {
    const BlockFormat& format = weights.format;
    return format.depth > 0 && format.depth % kChunk == 0 && format.block_size >= kChunk &&
           format.zero_point_type == ElementType::kUInt8 && !weights.has_groups;
}

template <typename Gemv>
Job gemv_job(const BlockWeights& weights, int64_t rows, const SumWriter& writer) {
    const Gemv gemv{columns_of(weights), writer, static_cast<int>(rows), weights.are_constant};
    return job_of(gemv, gemv.grid());
}

Job multiply_by_gemv(const BlockWeights& weights, int64_t rows, const SumWriter& writer) {
    if (weights.format.bits == 4) {
        return weights.may_quantize_data ? gemv_job<BlockGemv<4, Int8Chunk>>(weights, rows, writer)
                                         : gemv_job<BlockGemv<4, FloatChunk>>(weights, rows, writer);
    }
    if (weights.format.bits == 8) {
        return weights.may_quantize_data ? gemv_job<BlockGemv<8, Int8Chunk>>(weights, rows, writer)
                                         : gemv_job<BlockGemv<8, FloatChunk>>(weights, rows, writer);
    }
    return gemv_job<BlockGemv<2, FloatChunk>>(weights, rows, writer);
}

Job multiply_few_rows(const BlockWeights& weights, int64_t rows, ElementType type, const Epilogue& epilogue) {
    const BlockFormat& format = weights.format;
    const SumWriter writer{type, epilogue.bias.has_value(), epilogue.residual.has_value(), epilogue.activation,
                           format.columns};
    if (suits_gemv(weights) && rows > kMaxGemvRows) {
        return with_float_type(type, [&]<typename T>() {
            const BlockTiles<T> tiles{columns_of(weights), writer, static_cast<int>(rows)};
            return job_of(tiles, tiles.grid());
        });
    }
    if (suits_gemv(weights)) {
        return multiply_by_gemv(weights, rows, writer);
    }
    const TeamShape team = team_for(ceil_divide(format.depth, QuantizedColumns::kGroup));
    return job_of(DecodingDotProduct{rows * format.columns, team, columns_of(weights), rows, writer});
}

Job multiply_by_decoded(Blas& blas, const Geometry& data, const BlockWeights& weights, const Epilogue& epilogue,
                        const Geometry& output) {
    const BlockFormat& format = weights.format;
    const int64_t groups = ceil_divide(format.depth, QuantizedColumns::kGroup);
    const Geometry padded = Geometry::dense(data.type, {format.columns, groups * QuantizedColumns::kGroup});
    const Geometry decoded{data.type, {format.depth, format.columns}, {1, padded.shape[1]}};
    const Job decoding = with_float_type(data.type, [&]<typename T>() {
        return job_of(WeightDecoding<T>{format.columns * groups, columns_of(weights), groups});
    });
    Job job = multiply(blas, data, decoded, epilogue, output);
    const size_t offset = job.reserve(padded.byte_size());
    job.run = [offset, decode = decoding.run, run = std::move(job.run)](Addresses at, Queue& queue) {
        decode(at.with(at.inputs, at.scratch + offset), queue);
        at.inputs[1] = at.scratch + offset;
        run(at, queue);
    };
    return job;
}

}  // namespace

Job multiply_by_blocks(Blas& blas, const Geometry& data, const BlockWeights& weights, const Epilogue& epilogue,
                       const Geometry& output) {
    Shape shape = data.shape;
    shape.back() = weights.format.columns;
    const Geometry product = Geometry::dense(data.type, shape);
    const int64_t rows = product.element_count() / weights.format.columns;
    if (rows > (suits_gemv(weights) ? kMaxTiledRows : kMaxDotProductRows)) {
        return multiply_by_decoded(blas, data, weights, epilogue, output);
    }
    const auto plan = [&](const Epilogue& fused) {
        return std::optional(multiply_few_rows(weights, rows, data.type, fused));
    };
    return plan_with_epilogue(product, epilogue, output, plan).value();
}

}  // namespace sardonyx::cuda
