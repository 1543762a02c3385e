#pragma once

// What the entries of MatMul and Conv share.

#include "kernels/cuda/gemm/epilogue.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {

constexpr Access for_library(Access access) {
    access.alignment = kOperandAlignment;
    return access;
}

/// The bias runs along the axis that has `axes_behind` after it.
Epilogue epilogue_of(const Signature& signature, size_t axes_behind);

/// Has `job` read weights that were packed at load, in place of the node's own.
Job with_weights_at(const void* packed, Job job);

/// As `KernelEntry::unsupported_form`, for a product of floats.
const char* unsupported_form(const Node& node);

// For a MatMul whose weights are quantised.
Kernel bind_block_product(const BindRequest& request);
const char* unsupported_block_product(const Node& node);

KernelEntry block_gather_entry();

}  // namespace sardonyx::cuda
