#pragma once

#include "kernels/common/paged_attention.h"
#include "kernels/cuda/attention/attention.h"

namespace sardonyx::cuda {

/// `inputs` are those of PagedAttention. The job knows of the lengths only what the width of the page table says.
Job attend_to_pages(const PagedAttentionParameters& parameters, std::span<const Geometry> inputs,
                    const Geometry& output, const DeviceTraits& device);

}  // namespace sardonyx::cuda
