#pragma once

#include "providers/cpu/kernel_entry.h"

// The kernels of MatMul and Conv for each quantised `WeightFormat`.

namespace sardonyx::cpu {

Kernel bind_int8_matmul();
Kernel bind_int8_conv();
Kernel bind_block_matmul(const Node& node);

// Without a packer, these only say how their operands lie.
Kernel bind_packed_int8_matmul(const Node& node, WeightPacker* packer);
Kernel bind_packed_int8_conv(const Node& node, WeightPacker* packer);
Kernel bind_packed_block_matmul(const Node& node, WeightPacker* packer);

}  // namespace sardonyx::cpu
