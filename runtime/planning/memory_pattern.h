#pragma once

#include "runtime/planning/plan.h"

namespace sardonyx {

/// Gives a plan's buffers their offsets in one slab. Two share space only if every step that uses one has finished, in
/// any order that the plan's regions allow, before the other is first written.
void lay_down_memory_pattern(Plan& plan, bool on_device);

}  // namespace sardonyx
