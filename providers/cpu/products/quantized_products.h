#pragma once

#include "providers/kernel.h"
#include "providers/weight_packer.h"

// The kernels of MatMul and Conv for each quantised `WeightFormat`.

namespace sardonyx::cpu {

Routine prepare_integer_matmul(const Signature& signature);
Routine prepare_integer_convolution(const Signature& signature);
Routine prepare_block_product(const Signature& signature);

// Without a packer, these only say how their operands lie.
Kernel bind_packed_int8_matmul(const Node& node, WeightPacker* packer);
Kernel bind_packed_int8_conv(const Node& node, WeightPacker* packer);
Kernel bind_packed_block_matmul(const Node& node, WeightPacker* packer);

}  // namespace sardonyx::cpu
