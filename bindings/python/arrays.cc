#include "bindings/python/arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

#include "bindings/python/interpreter.h"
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

/// A type that the package `ml_dtypes` adds to NumPy.
struct ExtensionType {
    ElementType type;
    const char* name;
    char kind;
};

constexpr auto kExtensionTypes = std::to_array<ExtensionType>({
    {ElementType::kBFloat16, "bfloat16", 'f'},
    {ElementType::kFloat8E4M3FN, "float8_e4m3fn", 'f'},
    {ElementType::kFloat8E4M3FNUZ, "float8_e4m3fnuz", 'f'},
    {ElementType::kFloat8E5M2, "float8_e5m2", 'f'},
    {ElementType::kFloat8E5M2FNUZ, "float8_e5m2fnuz", 'f'},
    {ElementType::kFloat8E8M0, "float8_e8m0fnu", 'f'},
    {ElementType::kFloat6E2M3, "float6_e2m3fn", 'f'},
    {ElementType::kFloat6E3M2, "float6_e3m2fn", 'f'},
    {ElementType::kFloat4E2M1, "float4_e2m1fn", 'f'},
    {ElementType::kInt4, "int4", 'i'},
    {ElementType::kUInt4, "uint4", 'u'},
    {ElementType::kInt2, "int2", 'i'},
    {ElementType::kUInt2, "uint2", 'u'},
});

// Bytes that are not UTF-8 cross in both directions as lone surrogates, as they do in file names.
constexpr const char* kTextErrors = "surrogateescape";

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

const ExtensionType* find_extension_type(ElementType type) {
    const auto* entry = std::ranges::find(kExtensionTypes, type, &ExtensionType::type);
    return entry == kExtensionTypes.end() ? nullptr : entry;
}

/// A new reference.
PyArray_Descr* extension_descriptor(const ExtensionType& type) {
    nb::object scalar_type;
    try {
        scalar_type = nb::module_::import_("ml_dtypes").attr(type.name);
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_ImportError) && !error.matches(PyExc_AttributeError)) {
            throw;
        }
        throw Error(ErrorCode::kNotImplemented, "NumPy has no type " + std::string(type_name(type.type)) +
                                                    " without a recent ml_dtypes: pip install --upgrade ml-dtypes");
    }
    PyArray_Descr* descriptor = nullptr;
    if (PyArray_DescrConverter(scalar_type.ptr(), &descriptor) == 0) {
        throw nb::python_error();
    }
    return descriptor;
}

/// A new reference.
PyArray_Descr* descriptor_of(ElementType type) {
    if (const ExtensionType* extension = find_extension_type(type)) {
        return extension_descriptor(*extension);
    }
    const NumpyType* native = find_numpy_type(type);
    return PyArray_DescrFromType(native != nullptr ? native->number : NPY_OBJECT);
}

/// Takes over the reference to `descriptor`. Without one, NumPy chooses a type.
nb::object convert(nb::handle source, PyArray_Descr* descriptor) {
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

char kind_of(ElementType type) {
    if (const NumpyType* native = find_numpy_type(type)) {
        return native->kind;
    }
    const ExtensionType* extension = find_extension_type(type);
    return extension != nullptr ? extension->kind : 'O';
}

ElementType element_type_of(PyArrayObject* array) {
    // An extension type may claim a kind that is not its own.
    if (!PyTypeNum_ISUSERDEF(PyArray_TYPE(array))) {
        for (const NumpyType& native : kNumpyTypes) {
            if (native.kind == PyArray_DESCR(array)->kind && native.size == PyArray_ITEMSIZE(array)) {
                return native.type;
            }
        }
    }
    const std::string dtype = nb::str(nb::handle(reinterpret_cast<PyObject*>(PyArray_DESCR(array)))).c_str();
    for (const ExtensionType& extension : kExtensionTypes) {
        if (extension.name == dtype) {
            return extension.type;
        }
    }
    throw Error(ErrorCode::kInvalidArgument, "expected numbers or booleans, but got dtype " + dtype);
}

nb::object cast(nb::handle array, PyArray_Descr* descriptor) {
    return take_result(PyArray_CastToType(as_array(array), descriptor, 0));
}

/// The least number that rounds to beyond the `largest` of a type.
long double overflow_bound(long double largest, int mantissa_bits) {
    return largest + std::ldexp(1.0L, std::ilogb(largest) - mantissa_bits - 1);
}

long double overflow_bound(ElementType type) {
    if (const ExtensionType* extension = find_extension_type(type)) {
        const nb::object limits =
            nb::module_::import_("ml_dtypes")
                .attr("finfo")(nb::steal(reinterpret_cast<PyObject*>(descriptor_of(extension->type))));
        return overflow_bound(nb::cast<double>(limits.attr("max")), nb::cast<int>(limits.attr("nmant")));
    }
    if (type == ElementType::kFloat16) {
        constexpr int kLargest = 65504;
        constexpr int kMantissaBits = 10;
        return overflow_bound(kLargest, kMantissaBits);
    }
    const bool is_single = type == ElementType::kFloat32 || type == ElementType::kComplex64;
    return is_single ? overflow_bound(std::numeric_limits<float>::max(), std::numeric_limits<float>::digits - 1)
                     : overflow_bound(std::numeric_limits<double>::max(), std::numeric_limits<double>::digits - 1);
}

/// The numbers next to a type's range on either side.
std::pair<long double, long double> bounds_of(ElementType type) {
    const long double count = std::ldexp(1.0L, static_cast<int>(bit_width(type)));
    if (kind_of(type) == 'u') {
        return {-1, count};
    }
    if (kind_of(type) == 'i') {
        return {-count / 2 - 1, count / 2};
    }
    const long double bound = overflow_bound(type);
    return {-bound, bound};
}

/// NumPy would wrap an integer, and turn a float into infinity, NaN or the type's largest.
void require_in_range(nb::handle array, ElementType type) {
    // These hold every 64-bit integer exactly.
    const bool is_complex = PyArray_ISCOMPLEX(as_array(array));
    const nb::object wide = cast(array, PyArray_DescrFromType(is_complex ? NPY_CLONGDOUBLE : NPY_LONGDOUBLE));
    const std::span numbers(static_cast<const long double*>(PyArray_DATA(as_array(wide))),
                            PyArray_NBYTES(as_array(wide)) / sizeof(long double));
    const auto [below, above] = bounds_of(type);
    for (const long double number : numbers) {
        if ((number <= below || number >= above) && std::isfinite(number)) {
            throw Error(ErrorCode::kInvalidArgument,
                        std::string(nb::str("{:g} is out of range for {}")
                                        .format(static_cast<double>(number), std::string(type_name(type)).c_str())
                                        .c_str()));
        }
    }
}

std::span<const std::int64_t> shape_of(PyArrayObject* array) {
    return {PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array))};
}

/// An array over `elements`, or with memory of its own if that is null.
nb::object new_array_like(const Tensor& tensor, void* elements) {
    const auto rank = static_cast<int>(tensor.shape().size());
    const int flags = elements != nullptr ? NPY_ARRAY_CARRAY : 0;
    return take_result(PyArray_NewFromDescr(&PyArray_Type, descriptor_of(tensor.type()), rank, tensor.shape().data(),
                                            nullptr, elements, flags, nullptr));
}

Tensor pack_bits(ElementType type, PyArrayObject* array) {
    Tensor tensor(type, shape_of(array));
    const std::size_t width = bit_width(type);
    const auto* spread = static_cast<const std::uint8_t*>(PyArray_DATA(array));
    auto* packed = static_cast<std::uint8_t*>(tensor.mutable_data());
    for (std::size_t index = 0, count = tensor.element_count(); index < count; ++index) {
        // An element of 6 bits may end in the byte after the one where it starts.
        const unsigned window = (spread[index] % (1U << width)) << (index * width % 8);
        packed[index * width / 8] |= window;
        packed[(index * width + width - 1) / 8] |= window >> 8;
    }
    return tensor;
}

nb::object spread_bits(const Tensor& tensor) {
    nb::object array = new_array_like(tensor, nullptr);
    const std::size_t width = bit_width(tensor.type());
    const auto* packed = static_cast<const std::uint8_t*>(tensor.data());
    auto* spread = static_cast<std::uint8_t*>(PyArray_DATA(as_array(array)));
    for (std::size_t index = 0, count = tensor.element_count(); index < count; ++index) {
        const unsigned window = packed[index * width / 8] | (packed[(index * width + width - 1) / 8] << 8);
        spread[index] = (window >> (index * width % 8)) % (1U << width);
    }
    return array;
}

std::string to_utf8(nb::handle element) {
    nb::object bytes = nb::borrow(element);
    if (PyUnicode_Check(element.ptr())) {
        bytes = nb::steal(PyUnicode_AsEncodedString(element.ptr(), "utf-8", kTextErrors));
        if (!bytes.is_valid()) {
            const nb::python_error error;
            throw Error(ErrorCode::kInvalidArgument, nb::str(error.value()).c_str());
        }
    } else if (!PyBytes_Check(element.ptr())) {
        throw Error(ErrorCode::kInvalidArgument,
                    std::string("expected strings, but got an element of type ") + nb::inst_name(element).c_str());
    }
    return {PyBytes_AsString(bytes.ptr()), static_cast<std::size_t>(PyBytes_Size(bytes.ptr()))};
}

nb::object to_object_array(const Tensor& strings) {
    // The slots of a new object array are null.
    nb::object array = new_array_like(strings, nullptr);
    auto* slot = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (const std::string& text : strings.values<std::string>()) {
        *slot++ = take_result(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), kTextErrors)).release().ptr();
    }
    return array;
}

}  // namespace

void import_numpy() {
    if (PyArray_ImportNumPyAPI() < 0) {
        throw nb::python_error();
    }
}

bool is_array(nb::handle source) {
    return PyArray_Check(source.ptr());
}

nb::object to_dense_array(nb::handle source, ElementType preferred) {
    if (is_array(source) && PyArray_ISCARRAY_RO(as_array(source))) {
        return nb::borrow(source);
    }
    nb::object array = convert(source, nullptr);
    if (!is_plain_python(source)) {
        return array;
    }
    const char kind = PyArray_DESCR(as_array(array))->kind;
    if (PyArray_SIZE(as_array(array)) == 0) {
        return cast(array, descriptor_of(preferred));
    }
    const NumpyType* native = find_numpy_type(preferred);
    const bool has_type = native != nullptr && native->number == PyArray_TYPE(as_array(array));
    if (has_type || kind_of(preferred) == 'O' || generality(kind) > generality(kind_of(preferred))) {
        return array;
    }
    require_in_range(array, preferred);
    return cast(array, descriptor_of(preferred));
}

Tensor borrow_tensor(nb::handle dense_array) {
    PyArrayObject* array = as_array(dense_array);
    const ElementType type = element_type_of(array);
    if (bit_width(type) < 8) {
        return pack_bits(type, array);
    }
    const void* elements = PyArray_DATA(array);
    return Tensor::borrow(type, shape_of(array), elements, static_cast<std::size_t>(PyArray_NBYTES(array)));
}

Tensor copy_strings(nb::handle source) {
    const nb::object objects = convert(source, descriptor_of(ElementType::kString));
    Tensor tensor(ElementType::kString, shape_of(as_array(objects)));
    auto* const* slot = static_cast<PyObject* const*>(PyArray_DATA(as_array(objects)));
    for (std::string& text : tensor.mutable_values<std::string>()) {
        text = to_utf8(*slot != nullptr ? *slot : Py_None);
        ++slot;
    }
    return tensor;
}

Tensor share_array(nb::handle source) {
    const nb::object dense = convert(source, nullptr);
    PyArrayObject* array = as_array(dense);
    if (std::string_view("OSTU").find(PyArray_DESCR(array)->kind) != std::string_view::npos) {
        return copy_strings(source);
    }
    const Tensor borrowed = borrow_tensor(dense);
    if (borrowed.data() != PyArray_DATA(array) || !PyArray_ISWRITEABLE(array)) {
        return borrowed.clone();
    }
    return Tensor::borrow(borrowed.type(), borrowed.shape(), PyArray_DATA(array), borrowed.byte_size(),
                          destroyed_with_gil(dense));
}

nb::object to_owner(const Tensor& tensor) {
    return nb::capsule(new Tensor(tensor), [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
}

nb::object to_array(const Tensor& tensor) {
    if (tensor.type() == ElementType::kString) {
        return to_object_array(tensor);
    }
    if (bit_width(tensor.type()) < 8) {
        return spread_bits(tensor);
    }
    nb::object array = new_array_like(tensor, Tensor(tensor).mutable_data());
    if (PyArray_SetBaseObject(as_array(array), to_owner(tensor).release().ptr()) < 0) {
        throw nb::python_error();
    }
    return array;
}

nb::list to_list(const Tensor& tensor) {
    return nb::list(take_result(PyArray_ToList(as_array(to_array(tensor)))));
}

}  // namespace sardonyx::python
