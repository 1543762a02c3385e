#include "bindings/python/dlpack.h"

#include <nanobind/ndarray.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "bindings/python/arrays.h"
#include "bindings/python/interpreter.h"
#include "runtime/session/tensor_transfer.h"
#include "sardonyx/error.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

using Code = nb::dlpack::dtype_code;

constexpr auto kCodes = std::to_array<std::pair<ElementType, Code>>({
    {ElementType::kFloat16, Code::Float},
    {ElementType::kFloat32, Code::Float},
    {ElementType::kFloat64, Code::Float},
    {ElementType::kInt8, Code::Int},
    {ElementType::kInt16, Code::Int},
    {ElementType::kInt32, Code::Int},
    {ElementType::kInt64, Code::Int},
    {ElementType::kUInt8, Code::UInt},
    {ElementType::kUInt16, Code::UInt},
    {ElementType::kUInt32, Code::UInt},
    {ElementType::kUInt64, Code::UInt},
    {ElementType::kBool, Code::Bool},
    {ElementType::kComplex64, Code::Complex},
    {ElementType::kComplex128, Code::Complex},
    {ElementType::kBFloat16, Code::Bfloat},
    {ElementType::kFloat8E4M3FN, Code::Float8_E4M3FN},
    {ElementType::kFloat8E4M3FNUZ, Code::Float8_E4M3FNUZ},
    {ElementType::kFloat8E5M2, Code::Float8_E5M2},
    {ElementType::kFloat8E5M2FNUZ, Code::Float8_E5M2FNUZ},
    {ElementType::kFloat8E8M0, Code::Float8_E8M0FNU},
});

nb::dlpack::dtype to_dtype(ElementType type) {
    for (const auto& [known, code] : kCodes) {
        if (known == type) {
            return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bit_width(type)), 1};
        }
    }
    throw Error(ErrorCode::kNotImplemented, "DLPack cannot carry a tensor of " + std::string(type_name(type)));
}

ElementType to_element_type(nb::dlpack::dtype dtype) {
    for (const auto& [type, code] : kCodes) {
        if (to_dtype(type) == dtype) {
            return type;
        }
    }
    throw Error(ErrorCode::kNotImplemented, "no element type has DLPack's type code " + std::to_string(dtype.code) +
                                                " and " + std::to_string(dtype.bits) + " bits");
}

Device to_device(int dlpack_type, int index) {
    switch (dlpack_type) {
        case nb::device::cpu::value:
        case nb::device::cuda_host::value:
            return {};
        case nb::device::cuda::value:
        case nb::device::cuda_managed::value:
            return {Device::Kind::kCuda, index};
        default:
            throw Error(ErrorCode::kNotImplemented,
                        "DLPack's device type " + std::to_string(dlpack_type) + " is neither the host nor CUDA");
    }
}

Tensor borrow(nb::ndarray<> source) {
    const std::shared_ptr<nb::ndarray<>> array = destroyed_with_gil(std::move(source));
    const Device device = to_device(array->device_type(), array->device_id());
    if (device != Device()) {
        // Runs follow only the default stream, and neither a capsule nor PyTorch's default orders the producer's to it.
        const GilRelease other_threads_may_run;
        transfer::wait_for(device);
    }
    return Tensor::borrow(to_element_type(array->dtype()), std::span(array->shape_ptr(), array->ndim()), device,
                          array->data(), array->nbytes(), array);
}

/// A consumer lets go once it has queued its work. Its stream may be gone by then, so this waits for the whole device.
void release_after_consumer(void* kept) noexcept {
    const std::unique_ptr<const Tensor> tensor(static_cast<Tensor*>(kept));
    try {
        const GilRelease other_threads_may_run;
        transfer::wait_for(tensor->device());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next use of the device reports it.
    }
}

}  // namespace

Tensor from_dlpack(nb::handle source) {
    if (nb::ndarray<nb::c_contig> writable; nb::try_cast(source, writable)) {
        return borrow(nb::ndarray<>(writable));
    }
    if (nb::ndarray<nb::ro, nb::c_contig> read_only; nb::try_cast(source, read_only)) {
        const Tensor borrowed = borrow(nb::ndarray<>(read_only));
        return borrowed.copy_to(borrowed.device());
    }
    throw Error(ErrorCode::kInvalidArgument,
                std::string("cannot get a dense array through DLPack from this ") + nb::inst_name(source).c_str());
}

nb::object to_dlpack(const Tensor& tensor, bool for_own_stream) {
    const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
    const Device device = tensor.device();
    const int device_type = device.kind == Device::Kind::kCpu ? nb::device::cpu::value : nb::device::cuda::value;
    const nb::object owner = for_own_stream && device != Device()
                                 ? nb::object(nb::capsule(new Tensor(tensor), release_after_consumer))
                                 : to_owner(tensor);
    return nb::cast(nb::ndarray<nb::array_api>(Tensor(tensor).mutable_data(), shape.size(), shape.data(), owner,
                                               nullptr, to_dtype(tensor.type()), device_type, device.index));
}

}  // namespace sardonyx::python
