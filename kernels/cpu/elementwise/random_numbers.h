#pragma once

#include <atomic>
#include <optional>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// A stream of random numbers, each a function of the seed and of its place in the stream. A call takes the next
/// places, so results do not depend on the number of threads, and concurrent calls get different numbers.
class RandomStream {
public:
    /// Without a seed, the system provides one.
    explicit RandomStream(std::optional<float> seed);

    void fill_uniform(const Geometry& tensor, double low, double high, void* output, ThreadPool& pool);
    void fill_normal(const Geometry& tensor, double mean, double deviation, void* output, ThreadPool& pool);

    /// Each element is false with the given probability.
    void fill_mask(const Geometry& tensor, double chance_of_false, void* output, ThreadPool& pool);

    /// Fills each row of the matrix `samples` with classes drawn by that row's logits, which it overwrites.
    void draw_classes(double* logits, int64_t classes, const Geometry& samples, int64_t* output, ThreadPool& pool);

private:
    /// Sets each element to `draw` of its random bits.
    template <typename Draw>
    void fill(const Geometry& tensor, int64_t cost, void* output, ThreadPool& pool, const Draw& draw);

    std::atomic<std::uint64_t> next_place_;
};

}  // namespace sardonyx::cpu
