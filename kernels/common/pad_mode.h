#pragma once

#include <cstdint>

namespace sardonyx {

enum class PadMode : std::uint8_t { kConstant, kEdge, kReflect, kWrap };

}  // namespace sardonyx
