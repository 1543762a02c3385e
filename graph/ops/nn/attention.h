#pragma once

#include <string_view>

#include "graph/fields.h"
#include "kernels/common/attention.h"

namespace sardonyx {

inline constexpr std::string_view kAttention = "Attention";

constexpr auto names_of(Masking /*masking*/) {
    return names({"hides", "penalizes_padding", "adds_penalty", "selects_penalty"});
}

constexpr auto names_of(MaskLength /*length*/) {
    return names({"exact", "may_be_short", "may_be_long"});
}

inline auto fields_of(const KeyWindow& window) {
    return fields({{"behind", window.behind}, {"ahead", window.ahead}, {"last_sees_all", window.last_sees_all}});
}

inline auto fields_of(const AttentionParameters& attention) {
    return fields({{"scale", attention.scale},
                   {"softcap", attention.softcap},
                   {"window", attention.window},
                   {"masking", attention.masking},
                   {"penalty", attention.penalty},
                   {"shares_heads", attention.shares_heads},
                   {"mask_length", attention.mask_length},
                   {"window_follows_mask", attention.window_follows_mask},
                   {"zero_nan", attention.zero_nan}});
}

}  // namespace sardonyx
