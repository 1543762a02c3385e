#pragma once

#include <string_view>

#include "graph/fields.h"
#include "kernels/common/paged_attention.h"

namespace sardonyx {

inline constexpr std::string_view kPagedAttention = "PagedAttention";
inline constexpr std::string_view kSampleTokens = "SampleTokens";

inline auto fields_of(const PagedAttentionParameters& paged) {
    return fields({{"scale", paged.scale},
                   {"softcap", paged.softcap},
                   {"behind", paged.behind},
                   {"cache_type", paged.cache_type},
                   {"page_offset", paged.page_offset}});
}

}  // namespace sardonyx
