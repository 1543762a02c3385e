#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/resize_method.h"
#include "kernels/common/window_axis.h"
#include "kernels/cpu/resample/blending.h"

// Reading float32 or float64 images of any rank between their pixels. Coordinates that are NaN lie far outside.

namespace sardonyx::cpu {

/// What lies beyond the edges of an image.
/// GridSample. The images and the output are both row-major or both channels-last, and the grid is row-major.
struct GridSampling {
    Geometry images;
    Geometry output;
    SamplingMethod method;

    [[nodiscard]] size_t scratch_size(int threads) const;
    void run(const void* input, const void* grid, void* result, std::byte* scratch, ThreadPool& pool) const;
};

/// Gathers what the shifted taps of a DeformConv see in channels-last images, into a channels-last tensor of
/// [batch, channels, windows, taps]. The offsets and the mask, which may be null, are row-major.
struct DeformedSampling {
    Geometry images;
    Window window;
    int64_t offset_groups;

    [[nodiscard]] size_t scratch_size(int threads) const;
    void run(const void* input, const void* offsets, const void* mask, void* result, std::byte* scratch,
             ThreadPool& pool) const;
};

/// Fills a row-major grid with the transformed coordinates of its own points.
void make_affine_grid(const Geometry& grid, bool align_corners, const void* matrices, void* result, ThreadPool& pool);

}  // namespace sardonyx::cpu
