#pragma once

#include <nanobind/nanobind.h>

#include <string_view>
#include <vector>

#include "sardonyx/value.h"

// Between Python objects and values: an array is a tensor, a list a sequence, a dictionary a map, and `None` an empty
// optional. An `OrtValue` is the value that it holds. Every function needs the GIL.

namespace sardonyx::python {

/// The arrays whose memory some tensors borrow. It must outlive them.
using BorrowedArrays = std::vector<nanobind::object>;

Tensor to_tensor(nanobind::handle source, ElementType declared, BorrowedArrays& arrays);

/// `declared` is written as in `ValueInfo::type`.
Value to_value(nanobind::handle source, std::string_view declared, BorrowedArrays& arrays);

/// A tensor on a device is copied to the host.
nanobind::object to_python(const Value& value);

Tensor copy_without_gil(const Tensor& tensor, Device device);

}  // namespace sardonyx::python
