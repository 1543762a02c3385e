#include "bindings/python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include "sardonyx/error.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

static_assert(std::is_same_v<npy_intp, std::int64_t>, "shapes are passed without conversion");

struct NumpyType {
    ElementType type;
    int number;
    char kind;
    npy_intp size;
};

// The commonest come first.
constexpr auto kNumpyTypes = std::to_array<NumpyType>({
    {ElementType::kFloat32, NPY_FLOAT32, 'f', 4},
    {ElementType::kInt64, NPY_INT64, 'i', 8},
    {ElementType::kBool, NPY_BOOL, 'b', 1},
    {ElementType::kFloat16, NPY_FLOAT16, 'f', 2},
    {ElementType::kFloat64, NPY_FLOAT64, 'f', 8},
    {ElementType::kInt8, NPY_INT8, 'i', 1},
    {ElementType::kInt16, NPY_INT16, 'i', 2},
    {ElementType::kInt32, NPY_INT32, 'i', 4},
    {ElementType::kUInt8, NPY_UINT8, 'u', 1},
    {ElementType::kUInt16, NPY_UINT16, 'u', 2},
    {ElementType::kUInt32, NPY_UINT32, 'u', 4},
    {ElementType::kUInt64, NPY_UINT64, 'u', 8},
    {ElementType::kComplex64, NPY_COMPLEX64, 'c', 8},
    {ElementType::kComplex128, NPY_COMPLEX128, 'c', 16},
});

const NumpyType* find_numpy_type(ElementType type) {
    const auto* entry = std::ranges::find(kNumpyTypes, type, &NumpyType::type);
    return entry == kNumpyTypes.end() ? nullptr : entry;
}

PyArrayObject* as_array(nb::handle object) {
    return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// Takes over a new reference, or throws the error that the call left.
nb::object take_result(PyObject* result) {
    if (result == nullptr) {
        throw nb::python_error();
    }
    return nb::steal(result);
}

/// With no `type`, NumPy chooses one.
nb::object convert(nb::handle source, const NumpyType* type) {
    PyArray_Descr* descriptor = type != nullptr ? PyArray_DescrFromType(type->number) : nullptr;
    constexpr int kDense = NPY_ARRAY_CARRAY_RO | NPY_ARRAY_NOTSWAPPED;
    try {
        return take_result(PyArray_CheckFromAny(source.ptr(), descriptor, 0, 0, kDense, nullptr));
    } catch (const nb::python_error& error) {
        if (error.matches(PyExc_ValueError) || error.matches(PyExc_TypeError) || error.matches(PyExc_OverflowError)) {
            throw Error(ErrorCode::kInvalidArgument, nb::str(error.value()).c_str());
        }
        throw;
    }
}

bool is_plain_python(nb::handle source) {
    PyObject* object = source.ptr();
    return PyList_Check(object) || PyTuple_Check(object) || PyLong_Check(object) || PyFloat_CheckExact(object);
}

/// Orders NumPy's kinds so that each can express the values of those before it. Kinds that are not numbers come last.
std::size_t generality(char kind) {
    return std::string_view("bifc").find(kind == 'u' ? 'i' : kind);
}

}  // namespace

void import_numpy() {
    if (PyArray_ImportNumPyAPI() < 0) {
        throw nb::python_error();
    }
}

nb::object to_dense_array(nb::handle source, ElementType preferred) {
    if (PyArray_Check(source.ptr()) && PyArray_ISCARRAY_RO(as_array(source))) {
        return nb::borrow(source);
    }
    nb::object array = convert(source, nullptr);
    const NumpyType* wanted = find_numpy_type(preferred);
    if (wanted == nullptr || !is_plain_python(source)) {
        return array;
    }
    const bool is_empty = PyArray_SIZE(as_array(array)) == 0;
    if (is_empty || generality(PyArray_DESCR(as_array(array))->kind) <= generality(wanted->kind)) {
        // Starting again from the source lets NumPy refuse integers that do not fit.
        return convert(source, wanted);
    }
    return array;
}

Tensor borrow_tensor(nb::handle dense_array) {
    PyArrayObject* array = as_array(dense_array);
    const char kind = PyArray_DESCR(array)->kind;
    const npy_intp size = PyArray_ITEMSIZE(array);
    const auto* entry = std::ranges::find_if(
        kNumpyTypes, [&](const NumpyType& candidate) { return candidate.kind == kind && candidate.size == size; });
    // Extension types, such as the narrow floats of ml_dtypes, may claim a kind that is not theirs.
    if (entry == kNumpyTypes.end() || PyTypeNum_ISUSERDEF(PyArray_TYPE(array))) {
        const std::string dtype = nb::str(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(array)))).c_str();
        throw Error(ErrorCode::kInvalidArgument, "expected numbers or booleans, but got dtype " + dtype);
    }

    const std::span<const std::int64_t> shape(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
    const void* elements = PyArray_DATA(array);
    return Tensor::borrow(entry->type, shape, elements, static_cast<std::size_t>(PyArray_NBYTES(array)));
}

nb::object to_array(const Tensor& tensor) {
    const NumpyType* type = find_numpy_type(tensor.type());
    if (type == nullptr) {
        const std::string name(type_name(tensor.type()));
        throw Error(ErrorCode::kNotImplemented, "a " + name + " tensor cannot be returned as a NumPy array");
    }
    auto keeper = std::make_unique<Tensor>(tensor);
    const auto rank = static_cast<int>(tensor.shape().size());
    nb::object array =
        take_result(PyArray_SimpleNewFromData(rank, tensor.shape().data(), type->number, keeper->mutable_data()));

    nb::capsule owner(keeper.release(), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
    if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) {
        throw nb::python_error();
    }
    return array;
}

}  // namespace sardonyx::python
