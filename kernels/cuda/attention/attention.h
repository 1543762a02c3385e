#pragma once

#include "kernels/common/attention_shape.h"
#include "kernels/common/paged_attention.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Where the keys and values lie, if in pages. Their strides then hold within a page.
struct PageTable {
    int64_t width = 0;  ///< Zero for no pages.
    int64_t key_offset = 0;
    int64_t value_offset = 0;

    /// The keys or the values in the page that has this position.
    [[nodiscard]] constexpr void* tokens(const Addresses& at, attention_input::Index input, int64_t entry,
                                         int64_t position) const {
        std::byte* const page =
            static_cast<std::byte* const*>(at.inputs[kPagesInput])[entry * width + position / kPageTokens];
        return page + (input == attention_input::kKeys ? key_offset : value_offset);
    }
};

/// Of keys and values that have been joined to any past. The elements of each token are adjacent, and all other strides
/// are free.
Job attend(const AttentionShape& shape, const DeviceTraits& device, const PageTable& pages = {});

}  // namespace sardonyx::cuda
