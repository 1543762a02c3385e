#include "kernels/cuda/attention/token_positions.h"

#include "kernels/cuda/attention/token_positions.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {

Job update_cache(const CacheShape& shape, bool has_length_for_each_entry) {
    const int64_t chunks = ceil_divide(shape.size, kChunkBytes / shape.element_size);
    return job_of(CacheUpdate{.tasks = shape.entries * shape.heads * shape.capacity * chunks,
                              .shape = shape,
                              .chunks_per_row = chunks,
                              .length_step = has_length_for_each_entry ? 1 : 0});
}

Job rotate_pairs(const RopeShape& shape, ElementType type) {
    return job_of(PairRotation{shape.entries * shape.tokens * shape.heads * (shape.size - shape.pairs), type, shape});
}

}  // namespace sardonyx::cuda
