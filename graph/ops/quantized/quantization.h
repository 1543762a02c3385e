#pragma once

#include "graph/inference.h"

namespace sardonyx {

/// How many codes one element of the data of a GatherBlockQuantized holds, along the last axis.
int64_t codes_per_element(const Inference& call);

}  // namespace sardonyx
