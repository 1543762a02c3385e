// sardonyx._native: loading and running. What does not need to be fast is Python, in the package beside this file.

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/python/arrays.h"
#include "bindings/python/classes.h"
#include "bindings/python/errors.h"
#include "bindings/python/interpreter.h"
#include "runtime/placement/nvidia_packages.h"
#include "runtime/session/option_names.h"

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
    namespace python = sardonyx::python;

    // A session that a daemon thread or a traceback still holds at exit is no fault worth a warning.
    nanobind::set_leak_warnings(false);
    python::translate_errors();
    python::import_numpy();
    python::bind_options(module);
    python::bind_value(module);
    python::bind_session(module);
    python::bind_batcher(module);
    python::bind_generator(module);
    python::bind_quantization(module);
    module.def("version", &sardonyx::version);
    module.def("available_providers", &sardonyx::available_providers, nanobind::call_guard<python::GilRelease>());
    module.def("set_package_folders", &sardonyx::set_package_folders);
    nanobind::dict provider_names;
    for (const sardonyx::ProviderName& name : sardonyx::kProviderNames) {
        provider_names[nanobind::cast(name.ours)] = name.in_onnx_runtime;
    }
    module.attr("PROVIDER_NAMES") = provider_names;
    module.attr("DATA_FOLDER_KEY") = sardonyx::kDataFolderKey;
    module.attr("RELEASE_MEMORY_KEY") = sardonyx::kReleaseMemoryKey;
    module.def("set_main_thread", &python::set_main_thread);
    module.def("close_interpreter", &python::close_interpreter);
}
