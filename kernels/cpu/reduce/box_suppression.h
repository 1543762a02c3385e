#pragma once

#include <optional>

#include "core/tensor/shape.h"
#include "core/threading/thread_pool.h"
#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// Non-maximum suppression, for each class of each image.
struct BoxSuppression {
    int64_t images;
    int64_t classes;
    int64_t boxes;
    bool centered;  ///< Whether a box is a centre and a size. Otherwise it is two opposite corners.
    int64_t max_per_class;
    float overlap_threshold;
    std::optional<float> score_threshold;

    /// The image, the class and the index of each box that is kept. Of equal scores the first wins, and NaN is lowest.
    [[nodiscard]] Tensor select(const float* coordinates, const float* scores, ThreadPool& pool) const;
};

}  // namespace sardonyx::cpu
