#pragma once

#include <array>

#include "kernels/common/cache_shape.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// UpdateCache. Where the past and the present are one address, it writes only the fresh tokens.
Job update_cache(const CacheShape& shape, bool has_length_for_each_entry);

/// The same for SlideCache.
Job slide_cache(const SlidingCacheShape& shape, bool has_length_for_each_entry);

/// For an Attention with a past: one launch joins the keys and the values, and `attention` then reads the results.
Job after_joining_past(const std::array<CacheShape, 2>& caches, Job attention);

}  // namespace sardonyx::cuda
