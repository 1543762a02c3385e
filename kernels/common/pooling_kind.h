#pragma once

#include <cstdint>

namespace sardonyx {

enum class PoolingKind : std::uint8_t { kMaximum, kAverage, kAverageWithPadding, kSum };

}  // namespace sardonyx
