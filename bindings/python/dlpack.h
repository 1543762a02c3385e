#pragma once

#include <nanobind/nanobind.h>

#include "sardonyx/tensor.h"

// Between tensors and the arrays of other libraries, on the host or on a CUDA device. Both functions need the GIL.

namespace sardonyx::python {

/// Shares the elements of a DLPack capsule, or of an object with `__dlpack__`, and keeps them alive. Elements that are
/// read-only or not dense are copied.
Tensor from_dlpack(nanobind::handle source);

/// An object with `__dlpack__` that shares the tensor's elements and keeps them alive. Runs follow the work on a
/// device's default stream. For a consumer with a stream of its own, the elements stay until its work is done.
nanobind::object to_dlpack(const Tensor& tensor, bool for_own_stream);

}  // namespace sardonyx::python
