#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// Pooling boxes of channels-last float32 or float64 images into channels-last outputs of one size.

namespace sardonyx::cpu {

struct RegionAlignment {
    Geometry images;
    Shape output;
    double scale;
    int64_t sampling_ratio;  ///< Samples along each side of a bin. Unless positive, it follows the size of the bin.
    bool half_pixel;
    bool maximum;

    /// A box is x1, y1, x2, y2.
    void run(const void* input, const void* boxes, const int64_t* image_indices, void* result, ThreadPool& pool) const;
};

struct RegionMaxPooling {
    Geometry images;
    Shape output;
    double scale;

    /// A box is the index of its image, and then x1, y1, x2, y2.
    void run(const void* input, const void* boxes, void* result, ThreadPool& pool) const;
};

}  // namespace sardonyx::cpu
