#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// Normalisations of float32 or float64 tensors whose second axis holds channels.

namespace sardonyx::cpu {

/// Gives each group of channels of a row-major tensor zero mean and unit variance, then scales and shifts it.
struct GroupNormalization {
    Geometry tensor;
    int64_t groups;
    bool per_group;  ///< Whether there is a gain and a shift for each group, and not for each channel.
    float epsilon;

    /// The output may be the input.
    void run(const void* input, const void* gains, const void* shifts, void* output, ThreadPool& pool) const;
};

/// Divides each element of a channels-last tensor by `(bias + alpha * m) ^ beta`, where `m` is the mean square of a
/// window of channels.
struct ResponseNormalization {
    int64_t window;
    float alpha;
    float beta;
    float bias;

    void run(const Geometry& tensor, const void* input, void* output, ThreadPool& pool) const;
};

}  // namespace sardonyx::cpu
