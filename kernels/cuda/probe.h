#pragma once

namespace sardonyx::cuda {

/// A kernel that does nothing. It is compiled like the others, so what CUDA says of it holds for them all.
const void* probe_kernel();

}  // namespace sardonyx::cuda
