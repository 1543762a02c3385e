#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/region_bins.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/job.h"

// Reading images of floats at points that are themselves data. Images have any strides, and start at a multiple of
// `kImageAlignment`. The other inputs are row-major.

namespace sardonyx::cuda {

inline constexpr size_t kMaxSampledAxes = 3;

/// Input 1 is the grid. The output is row-major or channels-last.
Job sample_grid(const Geometry& images, const Geometry& output, const SamplingMethod& method);

/// Input 0 has the matrices.
Job make_affine_grid(const Geometry& grid, bool align_corners);

/// Gathers the taps of a deformable convolution, as [images, windows..., taps, channels]. Input 1 has the offsets, and
/// input 2 the mask or null.
Job sample_deformed(const Geometry& images, std::span<const WindowAxis> window, int64_t offset_groups);

/// Input 1 has the boxes, and input 2 the image of each. The output is channels-last.
Job align_regions(const Geometry& images, const Geometry& image_indices, const RegionAxis& rows,
                  const RegionAxis& columns, bool maximum);

}  // namespace sardonyx::cuda
