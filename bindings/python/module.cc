// sardonyx._native: loading and running. What does not need to be fast is Python, in the package beside this file.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <new>

#include "bindings/python/arrays.h"
#include "bindings/python/values.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        // A message can quote names from a damaged file, which need not be UTF-8, so it goes as bytes.
        const nb::object make_error = nb::module_::import_("sardonyx._errors").attr("from_native");
        const nb::object exception = make_error(static_cast<int>(error.code()), nb::bytes(error.what()));
        PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
}

const ValueInfo* find_input(const Session& session, std::string_view input_name) {
    for (const auto* group : {&session.inputs(), &session.overridable_initializers()}) {
        const auto found = std::ranges::find(*group, input_name, &ValueInfo::name);
        if (found != group->end()) {
            return &*found;
        }
    }
    return nullptr;
}

/// The inputs of one run, and the arrays whose memory they borrow.
class Feed {
public:
    Feed(const Session& session, nb::handle mapping) {
        const nb::dict entries = nb::isinstance<nb::dict>(mapping) ? nb::borrow<nb::dict>(mapping) : to_dict(mapping);
        arrays_.reserve(entries.size());
        values_.reserve(entries.size());
        for (const auto& [key, source] : entries) {
            // Converting can run Python code, which might drop the dictionary's own reference.
            add(session, to_name(key), nb::borrow(source));
        }
    }

    [[nodiscard]] const std::vector<NamedValue>& values() const { return values_; }

private:
    static nb::dict to_dict(nb::handle mapping) {
        if (!nb::hasattr(mapping, "keys")) {
            throw nb::type_error("input_feed must be a mapping from input names to arrays");
        }
        nb::dict entries;
        entries.update(mapping);
        return entries;
    }

    static std::string to_name(nb::handle key) {
        std::string name;
        if (!nb::try_cast(key, name)) {
            throw nb::type_error("the keys of input_feed must be input names");
        }
        return name;
    }

    /// The run itself refuses an input that the model lacks.
    Value convert(nb::handle source, const ValueInfo* declared) {
        if (declared == nullptr) {
            return {};
        }
        if (declared->type.starts_with("tensor(")) {
            return to_tensor(source, declared->element_type, arrays_);
        }
        return to_value(source, declared->type, arrays_);
    }

    void add(const Session& session, std::string name, const nb::object& source) {
        try {
            Value value = convert(source, find_input(session, name));
            values_.push_back({std::move(name), std::move(value)});
        } catch (const Error& error) {
            throw Error(error.code(), "input '" + name + "': " + error.what());
        }
    }

    BorrowedArrays arrays_;
    std::vector<NamedValue> values_;
};

nb::list run(const Session& session, const std::optional<std::vector<std::string>>& output_names, nb::handle input_feed,
             nb::handle run_options) {
    if (!run_options.is_none()) {
        throw nb::type_error("run_options must be None");
    }
    const Feed feed(session, input_feed);
    std::vector<Value> outputs;
    {
        const nb::gil_scoped_release other_threads_may_run;
        outputs = output_names ? session.run(feed.values(), *output_names) : session.run(feed.values());
    }
    nb::list results;
    for (const Value& output : outputs) {
        results.append(to_python(output));
    }
    return results;
}

void load_from_bytes(Session* session, const nb::bytes& model, const SessionOptions& options) {
    const std::span bytes(static_cast<const std::byte*>(model.data()), model.size());
    const nb::gil_scoped_release other_threads_may_run;
    new (session) Session(bytes, options);
}

void load_from_path(Session* session, const std::filesystem::path& model, const SessionOptions& options) {
    const nb::gil_scoped_release other_threads_may_run;
    new (session) Session(model, options);
}

void bind_options(nb::module_& module) {
    const auto set_optimization_level = [](SessionOptions& options, std::uint8_t level) {
        options.set_optimization_level(OptimizationLevel{level});
    };
    const auto set_log_level = [](SessionOptions& options, std::uint8_t level) {
        options.set_log_level(LogLevel{level});
    };
    // The options outlive this call and the array may change, so they get a copy.
    const auto add_initializer = [](SessionOptions& options, std::string_view name, nb::handle array) {
        BorrowedArrays borrowed;
        options.add_initializer(name, to_tensor(array, ElementType::kUndefined, borrowed).clone());
    };
    nb::class_<SessionOptions>(module, "SessionOptions")
        .def(nb::init<>())
        .def("set_optimization_level", set_optimization_level)
        .def("set_log_level", set_log_level)
        .def("add_initializer", add_initializer)
        .def("disable_pass", &SessionOptions::disable_pass, nb::rv_policy::none)
        .def("set_intra_op_threads", &SessionOptions::set_intra_op_threads, nb::rv_policy::none)
        .def("set_memory_arena", &SessionOptions::set_memory_arena, nb::rv_policy::none)
        .def("set_memory_pattern", &SessionOptions::set_memory_pattern, nb::rv_policy::none);
}

void bind_session(nb::module_& module) {
    nb::class_<Dimension>(module, "Dimension").def_ro("size", &Dimension::size).def_ro("name", &Dimension::name);
    nb::class_<ValueInfo>(module, "ValueInfo")
        .def_ro("name", &ValueInfo::name)
        .def_ro("type", &ValueInfo::type)
        .def_ro("shape", &ValueInfo::shape);

    // Bytes come first, because the path overload would take them as a file name.
    nb::class_<Session>(module, "Session")
        .def("__init__", &load_from_bytes)
        .def("__init__", &load_from_path)
        .def("_inputs", &Session::inputs)
        .def("_overridable_initializers", &Session::overridable_initializers)
        .def("_initializers", &Session::initializers)
        .def("_outputs", &Session::outputs)
        .def("run", &run, nb::arg("output_names").none(), nb::arg("input_feed"),
             nb::arg("run_options").none() = nb::none(),
             "Returns the named outputs, or all of them for None, as new objects. Other threads run meanwhile.");
}

}  // namespace
}  // namespace sardonyx::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
    // A session that a daemon thread or a traceback still holds at exit is no fault worth a warning.
    nanobind::set_leak_warnings(false);
    nanobind::register_exception_translator(sardonyx::python::translate_error);
    sardonyx::python::import_numpy();
    sardonyx::python::bind_options(module);
    sardonyx::python::bind_session(module);
    module.def("version", &sardonyx::version);
}
