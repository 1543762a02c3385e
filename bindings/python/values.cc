#include "bindings/python/values.h"

#include <optional>
#include <string>

#include "bindings/element_type_names.h"
#include "bindings/python/arrays.h"
#include "bindings/python/interpreter.h"
#include "core/tensor/sequences.h"
#include "sardonyx/error.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

/// The text in the brackets of a type that starts with `opening`, such as `seq(`.
std::optional<std::string_view> inside(std::string_view type, std::string_view opening) {
    if (!type.starts_with(opening)) {
        return std::nullopt;
    }
    return type.substr(opening.size(), type.size() - opening.size() - 1);
}

ElementType element_type_of(std::string_view tensor_type) {
    return element_type_named(inside(tensor_type, "tensor(").value_or(""));
}

[[noreturn]] void refuse_kind(nb::handle source, std::string_view expected, std::string_view declared) {
    throw Error(ErrorCode::kInvalidArgument, "expected " + std::string(expected) + " for " + std::string(declared) +
                                                 ", but got " + nb::inst_name(source).c_str());
}

Value to_sequence(nb::handle source, std::string_view member_type, BorrowedArrays& arrays) {
    // Converting can run Python code, which cannot change a tuple.
    const nb::tuple snapshot(source);
    std::vector<Value> members;
    members.reserve(snapshot.size());
    for (const nb::handle member : snapshot) {
        members.push_back(to_value(member, member_type, arrays));
    }
    return Value::sequence(std::move(members));
}

Value to_map(const nb::dict& source, std::string_view entry_types, BorrowedArrays& arrays) {
    const std::size_t comma = entry_types.find(',');
    const nb::list keys = source.keys();
    const nb::list values = source.values();
    return Value::map(to_tensor(keys, element_type_named(entry_types.substr(0, comma)), arrays),
                      to_tensor(values, element_type_of(entry_types.substr(comma + 1)), arrays));
}

nb::dict to_dictionary(const Value& map) {
    const nb::list keys = to_list(map.map_keys());
    const nb::list values = to_list(map.map_values());
    nb::dict entries;
    for (std::size_t index = 0; index < keys.size(); ++index) {
        entries[nb::object(keys[index])] = nb::object(values[index]);
    }
    return entries;
}

/// Copying a dictionary that has the keys already is much quicker than filling an empty one.
nb::object to_dictionaries(const Tensor& key_tensor, std::span<const float> values) {
    const nb::list keys = to_list(key_tensor);
    nb::dict blank;
    for (const nb::handle key : keys) {
        blank[key] = nb::none();
    }
    nb::list rows;
    for (auto value = values.begin(); value != values.end();) {
        const nb::object row = nb::steal(PyDict_Copy(blank.ptr()));
        for (const nb::handle key : keys) {
            if (!row.is_valid() || PyDict_SetItem(row.ptr(), key.ptr(), nb::float_(*value++).ptr()) < 0) {
                throw nb::python_error();
            }
        }
        rows.append(row);
    }
    return rows;
}

}  // namespace

Tensor to_tensor(nb::handle source, ElementType declared, BorrowedArrays& arrays) {
    // Asking NumPy first spares the usual input the slower test.
    if (!is_array(source) && nb::isinstance<Value>(source)) {
        return nb::cast<const Value&>(source).tensor();
    }
    if (declared == ElementType::kString) {
        return copy_strings(source);
    }
    return borrow_tensor(arrays.emplace_back(to_dense_array(source, declared)));
}

Value to_value(nb::handle source, std::string_view declared, BorrowedArrays& arrays) {
    if (nb::isinstance<Value>(source)) {
        return nb::cast<const Value&>(source);
    }
    if (const auto held_type = inside(declared, "optional(")) {
        return source.is_none() ? Value() : to_value(source, *held_type, arrays);
    }
    if (const auto member_type = inside(declared, "seq(")) {
        if (!nb::isinstance<nb::list>(source) && !nb::isinstance<nb::tuple>(source)) {
            refuse_kind(source, "a list", declared);
        }
        return to_sequence(source, *member_type, arrays);
    }
    if (const auto entry_types = inside(declared, "map(")) {
        if (!nb::isinstance<nb::dict>(source)) {
            refuse_kind(source, "a dict", declared);
        }
        return to_map(nb::borrow<nb::dict>(source), *entry_types, arrays);
    }
    return to_tensor(source, element_type_of(declared), arrays);
}

Tensor copy_without_gil(const Tensor& tensor, Device device) {
    const GilRelease other_threads_may_run;
    return tensor.copy_to(device);
}

nb::object to_python(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return to_array(value.tensor().device() == Device() ? value.tensor()
                                                                : copy_without_gil(value.tensor(), Device()));
        case Value::Kind::kSequence: {
            if (const std::span<const Value> table = Sequences::table_of(value); !table.empty()) {
                return to_dictionaries(table[0].tensor(), table[1].tensor().values<float>());
            }
            nb::list members;
            for (const Value& member : value.elements()) {
                members.append(to_python(member));
            }
            return members;
        }
        case Value::Kind::kMap:
            return to_dictionary(value);
        default:
            return nb::none();
    }
}

}  // namespace sardonyx::python
