#pragma once

#include "graph/attributes.h"
#include "kernels/common/digit_groups.h"
#include "kernels/common/gguf_format.h"

namespace sardonyx {

// These throw for attributes that name no format.

/// Of Pack or Unpack.
DigitGroups digit_groups(const Attributes& attributes);

/// Of DequantizePacked.
GgufFormat gguf_format(const Attributes& attributes);

}  // namespace sardonyx
