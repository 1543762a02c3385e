#pragma once

#include "kernels/cuda/libraries/blas.h"

// Products of float32 on tensor cores. Each line of a factor, a row on the left or a column on the right, is scaled by
// a power of two that takes its largest element to [2^14, 2^15). An element is then the sum of two float16 pieces, and
// one library call sums three products of pieces in float32, the small ones first:
//
//     [low high high] x [high low high]
//
// With u = 2^-24, a depth of K, and S the sum of the magnitudes of a result's terms, the error is made of
//
//     8 u S          for rounding the low pieces, and leaving out their product
//     1.4 K u S      for tensor cores, which cut each term off below the 24th bit of the running sum
//     2^-25 |y|      for each scaled element below 1/4, whose low piece is subnormal, where y is what it multiplies
//
// Only the last can be large beside S. So the pass that scales the sums back also bounds it, from the lines' mean
// magnitudes. Where it might exceed K u |result| / 4, or an infinity is involved, that result is computed again in
// plain float32. The error is thus below 3 K (u S + 2^-150), three times float32's own bound, for any data. That rests
// on the library summing along the depth in order, whole or in parts. In the worst order the 3 would be 6.

namespace sardonyx::cuda {

/// So many elements are split at a time.
inline constexpr int64_t kSplitDepthMultiple = 8;

/// The bytes that the pieces of a right factor take, with their scales: about six for each element.
size_t split_weights_size(int64_t depth, int64_t columns);

/// On the host, writes the pieces of one column of such a factor into memory that started as zeros.
void split_weight_column(std::span<const float> elements, int64_t column, int64_t columns, std::byte* pieces);

/// As `Blas::plan`, for two matrices. `pieces` are those of the right one, on the device. Without them it is split in
/// each run. Nothing if the policy is against it, or unless both run along the depth in aligned lines.
std::optional<Job> multiply_in_pieces(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue,
                                      const std::byte* pieces);

}  // namespace sardonyx::cuda
