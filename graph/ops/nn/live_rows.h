#pragma once

#include <string_view>

#include "graph/fields.h"
#include "graph/parameters.h"

namespace sardonyx {

/// ListLiveRows(sizes, weights, then a mask, two biases and key bounds for each kind of attention) finds the tokens of
/// a padded batch that can reach a result. `sizes` begins with the batch and the sequence. The optional `weights` are
/// true where a token is pooled. It gives:
///
///     rows      [live]             Each live token's place in the flattened batch
///     slots     [batch, sequence]  Each token's place among the live ones. One that is dead gets one of its own text
///     is_token  [batch, sequence]  False for padding
inline constexpr std::string_view kListLiveRows = "ListLiveRows";
inline constexpr size_t kPoolingWeightsInput = 1;
inline constexpr size_t kFirstMaskingInput = 2;
inline constexpr size_t kInputsPerMasking = 4;

struct LiveRowsParameters {
    Integers pooled_positions;  ///< A negative one counts from the end.
};

inline auto fields_of(const LiveRowsParameters& live) {
    return fields({{"pooled_positions", live.pooled_positions}});
}

/// GatherRows(data, indices) is a Gather along the first axis, whose indices are in order if they are as many as the
/// rows. So it is free for a batch without padding.
inline constexpr std::string_view kGatherRows = "GatherRows";

}  // namespace sardonyx
