#include "kernels/cuda/int8/code_packing.h"

#include <cstring>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "kernels/cuda/implicit_gemm/implicit_product.h"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kWordBytes = 4;

}  // namespace

CodeColumns CodeColumns::of_filters(const Geometry& filters, const Geometry& zero_points) {
    const int64_t count = filters.shape[0];
    return {Geometry::dense(filters.type, {count, filters.shape[1], element_count(filters.shape.from(2))}),
            {zero_points.type, {count}, {zero_points.element_count() == 1 ? 0 : 1}}};
}

CodeColumns CodeColumns::of_matrices(const Geometry& matrices, const Geometry& zero_points) {
    const size_t depth_axis = matrices.rank() - 2;
    Geometry codes = matrices.without_axis(depth_axis);
    codes.shape.append(Shape{matrices.shape[depth_axis], 1});
    codes.strides.append(Shape{matrices.strides[depth_axis], 0});
    const Geometry given = zero_points.element_count() == 1 ? Geometry{zero_points.type} : zero_points;
    return {codes, given.broadcast_to(matrices.shape).without_axis(depth_axis)};
}

CodePacking::CodePacking(const CodeColumns& source, Order order)
    : columns_(source.zero_points.element_count()),
      channels_(source.codes.shape[source.zero_points.rank()]),
      taps_(source.codes.shape.back()),
      source_channel_stride_(source.codes.strides[source.zero_points.rank()]),
      source_tap_stride_(source.codes.strides.back()),
      padded_channels_(order == Order::kByColumn ? round_up(channels_, kDepthChunkBytes) : 1),
      tap_stride_(order == Order::kByColumn ? padded_channels_ : round_up(columns_, kWordBytes)),
      column_stride_(order == Order::kByColumn ? taps_ * tap_stride_ : 1),
      terms_offset_(static_cast<size_t>(
          round_up(checked_multiply(taps_ * tap_stride_, order == Order::kByColumn ? columns_ : 1), kDepthChunkBytes))),
      is_unsigned_(source.codes.type == ElementType::kUInt8) {}

void CodePacking::pack(const CodeColumns& source, const void* codes, const void* zero_points, std::byte* packed,
                       ThreadPool& pool) const {
    const Geometry starts = source.starts();
    pool.parallel_for(columns_, taps_ * channels_, [&](WorkRange range) {
        for (int64_t column = range.begin; column < range.end; ++column) {
            const auto* const start = static_cast<const std::uint8_t*>(codes) + starts.offset_of(column);
            const ColumnTerms own =
                terms(pack_codes(start, column, 0, 1, packed),
                      static_cast<const std::uint8_t*>(zero_points)[source.zero_points.offset_of(column)]);
            std::memcpy(packed + terms_offset_ + column * sizeof(own), &own, sizeof(own));
        }
    });
}

}  // namespace sardonyx::cuda
