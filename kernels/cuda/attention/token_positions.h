#pragma once

#include "kernels/common/cache_shape.h"
#include "kernels/common/rope_shape.h"
#include "kernels/cuda/job.h"
#include "sardonyx/element_type.h"

namespace sardonyx::cuda {

Job update_cache(const CacheShape& shape, bool has_length_for_each_entry);

Job rotate_pairs(const RopeShape& shape, ElementType type);

}  // namespace sardonyx::cuda
