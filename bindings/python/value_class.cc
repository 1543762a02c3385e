#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <new>
#include <optional>
#include <string>

#include "bindings/python/arrays.h"
#include "bindings/python/classes.h"
#include "bindings/python/dlpack.h"
#include "bindings/python/interpreter.h"
#include "bindings/python/values.h"
#include "runtime/session/tensor_transfer.h"
#include "sardonyx/error.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

using Shape = std::vector<std::int64_t>;

void make_device(Device* device, std::string_view name, int index) {
    if (name != "cpu" && name != "cuda") {
        throw Error(ErrorCode::kInvalidArgument, "the device '" + std::string(name) + "' is neither 'cpu' nor 'cuda'");
    }
    new (device) Device(name == "cpu" ? Device() : Device{Device::Kind::kCuda, index});
}

Value from_address(std::uint8_t type_number, const Shape& shape, Device device, std::uintptr_t address) {
    const ElementType type{type_number};
    if (type == ElementType::kString) {
        throw Error(ErrorCode::kInvalidArgument, "strings cannot be bound by address");
    }
    // The product may wrap around, but `borrow` checks the shape.
    std::size_t bits = bit_width(type);
    for (const std::int64_t size : shape) {
        bits *= static_cast<std::size_t>(size);
    }
    auto* elements = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    return Tensor::borrow(type, shape, device, elements, (bits + 7) / 8);
}

Value reinterpret(const Value& value, std::uint8_t type_number) {
    const ElementType type{type_number};
    const auto bits = std::make_shared<Tensor>(value.tensor());
    if (type == ElementType::kString || bit_width(type) != bit_width(bits->type())) {
        throw Error(ErrorCode::kInvalidArgument, "the bits of " + std::string(type_name(bits->type())) +
                                                     " cannot be taken as " + std::string(type_name(type)));
    }
    return Tensor::borrow(type, bits->shape(), bits->mutable_data(), bits->byte_size(), bits);
}

/// Both are tensors of one type and shape.
void assign(const Value& target, const Value& source) {
    // The GIL keeps other threads from the strings that are being replaced.
    std::optional<GilRelease> other_threads_may_run;
    if (target.tensor().device() != Device() || source.tensor().device() != Device()) {
        other_threads_may_run.emplace();
    }
    // A value that is overwritten in place is often shared, and may still be read on any stream.
    transfer::wait_for(target.tensor().device());
    transfer::copy(source.tensor(), target.tensor());
}

/// A method of the tensor that a value must be.
template <auto kMethod>
auto of_tensor(const Value& value) {
    return std::invoke(kMethod, value.tensor());
}

}  // namespace

void bind_value(nb::module_& module) {
    const auto device_name = [](Device device) { return device.kind == Device::Kind::kCpu ? "cpu" : "cuda"; };
    nb::class_<Device>(module, "Device")
        .def("__init__", &make_device)
        .def_prop_ro("name", device_name)
        .def_ro("index", &Device::index);

    const auto zeros = [](std::uint8_t type, const Shape& shape) { return Value(Tensor(ElementType{type}, shape)); };
    const auto shape = [](const Value& value) {
        return Shape(value.tensor().shape().begin(), value.tensor().shape().end());
    };
    const auto members = [](const Value& value) {
        return std::vector<Value>(value.elements().begin(), value.elements().end());
    };
    const auto entries = [](const Value& value) { return std::vector<Value>{value.map_keys(), value.map_values()}; };
    nb::class_<Value>(module, "Value")
        .def(nb::init<const Value&>())
        .def_static("_zeros", zeros)
        .def_static("_from_array", [](nb::handle source) { return Value(share_array(source)); })
        .def_static("_from_dlpack", [](nb::handle source) { return Value(from_dlpack(source)); })
        .def_static("_from_address", &from_address)
        .def("_kind", [](const Value& value) { return static_cast<int>(value.kind()); })
        .def("_members", members)
        .def("_entries", entries)
        .def("_to_python", &to_python)
        .def("_to_dlpack",
             [](const Value& value, bool for_own_stream) { return to_dlpack(value.tensor(), for_own_stream); })
        .def("_reinterpret", &reinterpret)
        .def("_assign", &assign)
        .def("_copy_to",
             [](const Value& value, Device device) { return Value(copy_without_gil(value.tensor(), device)); })
        .def("_device", &of_tensor<&Tensor::device>)
        .def("element_type", [](const Value& value) { return static_cast<int>(value.tensor().type()); })
        .def("shape", shape)
        .def("data_ptr", [](const Value& value) { return reinterpret_cast<std::uintptr_t>(value.tensor().data()); })
        .def("tensor_size_in_bytes", &of_tensor<&Tensor::byte_size>);

    module.def("type_name", [](std::uint8_t type) { return type_name(ElementType{type}); });
}

}  // namespace sardonyx::python
