#pragma once

#include "core/digit_groups.h"
#include "core/gguf_format.h"
#include "graph/attributes.h"

namespace sardonyx {

// These throw for attributes that name no format.

/// Of Pack or Unpack.
DigitGroups digit_groups(const Attributes& attributes);

/// Of DequantizePacked.
GgufFormat gguf_format(const Attributes& attributes);

}  // namespace sardonyx
