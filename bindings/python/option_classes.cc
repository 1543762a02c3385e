#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <new>

#include "bindings/python/classes.h"
#include "bindings/python/interpreter.h"
#include "bindings/python/values.h"
#include "runtime/profiling/file_report.h"
#include "sardonyx/session_options.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

using ByteArray = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr auto kSelf = nb::rv_policy::none;

LogCallback to_log_callback(nb::callable function) {
    return [kept = destroyed_with_gil(std::move(function))](const LogRecord& record) {
        const InterpreterEntry entry;
        if (!entry) {
            return;
        }
        // A run that Ctrl-C has stopped may still log, while the KeyboardInterrupt is pending.
        const nb::error_scope pending;
        try {
            (*kept)(static_cast<int>(record.level), to_text(record.logger_id), to_text(record.message));
        } catch (nb::python_error& error) {
            if (error.matches(PyExc_KeyboardInterrupt)) {
                PyErr_SetInterrupt();
            } else {
                error.discard_as_unraisable("the log callback");
            }
        }
    };
}

/// Sessions and environments have these three alike.
template <typename Options>
nb::class_<Options> bind_logging_options(nb::module_& module, const char* name) {
    const auto set_level = [](Options& options, std::uint8_t level) { options.set_log_level(LogLevel{level}); };
    const auto set_callback = [](Options& options, nb::callable function) {
        options.set_log_callback(to_log_callback(std::move(function)));
    };
    return nb::class_<Options>(module, name)
        .def(nb::init<>())
        .def("set_log_level", set_level)
        .def("set_log_id", &Options::set_log_id, kSelf)
        .def("set_log_callback", set_callback);
}

std::span<const std::byte> bytes_of(const ByteArray& array) {
    return std::as_bytes(std::span(array.data(), array.size()));
}

/// What tells whether a later load has read the same model.
void bind_fingerprints(nb::module_& module) {
    using diagnostics::SourceFile;
    nb::class_<SourceFile>(module, "SourceFile")
        .def_prop_ro("path", &SourceFile::path)
        .def("digest", &SourceFile::digest, nb::call_guard<GilRelease>());
    nb::class_<FileReport>(module, "FileReport")
        .def_ro("replaced_source", &FileReport::replaced_source)
        .def("sources", [](const FileReport& report) { return report.sources; });
    module.def("digest", [](const ByteArray& array) {
        const GilRelease other_threads_may_run;
        return diagnostics::digest_of_bytes(bytes_of(array));
    });
}

void bind_session_options(nb::module_& module) {
    const auto set_optimization_level = [](SessionOptions& options, std::uint8_t level) {
        options.set_optimization_level(OptimizationLevel{level});
    };
    const auto set_execution_mode = [](SessionOptions& options, std::uint8_t mode) {
        options.set_execution_mode(ExecutionMode{mode});
    };
    // These options last for one load, so they can share the array.
    const auto add_initializer = [](SessionOptions& options, std::string_view name, nb::handle array) {
        BorrowedArrays borrowed;
        const Tensor tensor = to_tensor(array, ElementType::kUndefined, borrowed);
        if (borrowed.empty()) {
            options.add_initializer(name, tensor.device() == Device() ? tensor : tensor.copy_to(Device()));
            return;
        }
        options.add_initializer(name, Tensor::borrow(tensor.type(), tensor.shape(), tensor.data(), tensor.byte_size(),
                                                     destroyed_with_gil(std::pair(tensor, std::move(borrowed)))));
    };
    const auto add_external_data = [](SessionOptions& options, std::string_view location, const ByteArray& contents) {
        options.add_external_data(location, bytes_of(contents), destroyed_with_gil(contents));
    };
    bind_logging_options<SessionOptions>(module, "SessionOptions")
        .def("set_optimization_level", set_optimization_level)
        .def("set_execution_mode", set_execution_mode)
        .def("add_initializer", add_initializer)
        .def("add_external_data", add_external_data)
        .def("report_sources", &diagnostics::report_sources)
        .def("add_output", &SessionOptions::add_output, kSelf)
        .def("disable_pass", &SessionOptions::disable_pass, kSelf)
        .def("set_optimized_model_path", &SessionOptions::set_optimized_model_path, kSelf)
        .def("override_free_dimension", &SessionOptions::override_free_dimension, kSelf)
        .def("override_free_dimension_by_denotation", &SessionOptions::override_free_dimension_by_denotation, kSelf)
        .def("set_intra_op_threads", &SessionOptions::set_intra_op_threads, kSelf)
        .def("set_inter_op_threads", &SessionOptions::set_inter_op_threads, kSelf)
        .def("set_memory_arena", &SessionOptions::set_memory_arena, kSelf)
        .def("set_memory_limit", &SessionOptions::set_memory_limit, kSelf)
        .def("set_memory_pattern", &SessionOptions::set_memory_pattern, kSelf)
        .def("set_map_weights", &SessionOptions::set_map_weights, kSelf)
        .def("add_provider", &SessionOptions::add_provider, kSelf)
        .def("provider_options", &SessionOptions::provider_options)
        .def("set_config_entry", &SessionOptions::set_config_entry, kSelf)
        .def("add_custom_operator_library", &SessionOptions::add_custom_operator_library, kSelf)
        .def("set_profile_path", &SessionOptions::set_profile_path, kSelf)
        .def("set_log_verbosity", &SessionOptions::set_log_verbosity, kSelf);
}

void bind_environment(nb::module_& module) {
    const auto set_spin_duration = [](EnvironmentOptions& options, std::int64_t microseconds) {
        options.set_spin_duration(std::chrono::microseconds(microseconds));
    };
    bind_logging_options<EnvironmentOptions>(module, "EnvironmentOptions")
        .def("set_global_threads", &EnvironmentOptions::set_global_threads, kSelf)
        .def("set_spin_duration", set_spin_duration)
        .def("set_shared_arena", &EnvironmentOptions::set_shared_arena, kSelf);

    const auto make = [](EnvironmentHandle* handle, const EnvironmentOptions& options) {
        new (handle) EnvironmentHandle{destroyed_without_gil(Environment(options))};
    };
    const auto get_default = [] {
        return EnvironmentHandle{std::make_shared<Environment>(Environment::default_environment())};
    };
    const auto log_level = [](const EnvironmentHandle& handle) {
        return static_cast<int>(handle.environment->log_level());
    };
    const auto set_log_level = [](const EnvironmentHandle& handle, std::uint8_t level) {
        handle.environment->set_log_level(LogLevel{level});
    };
    const auto release_memory = [](const EnvironmentHandle& handle) { handle.environment->release_memory(); };
    nb::class_<EnvironmentHandle>(module, "Environment")
        .def("__init__", make)
        .def_static("default", get_default)
        .def_prop_rw("log_level", log_level, set_log_level)
        .def("release_memory", release_memory, nb::call_guard<GilRelease>());
}

void bind_run_options(nb::module_& module) {
    const auto is_cancelled = [](const InterruptibleRunOptions& run) { return run.options.is_cancelled(); };
    const auto set_cancelled = [](InterruptibleRunOptions& run, bool cancelled) {
        run.options.set_cancelled(cancelled);
    };
    const auto stop_after = [](InterruptibleRunOptions& run, double seconds) {
        using Clock = std::chrono::steady_clock;
        const auto time_left = std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
        run.options.set_deadline(Clock::now() + time_left);
    };
    nb::class_<InterruptibleRunOptions>(module, "RunOptions")
        .def(nb::init<>())
        .def_prop_rw("_cancelled", is_cancelled, set_cancelled)
        .def_rw("_releases_memory", &InterruptibleRunOptions::releases_memory)
        .def("_stop_after", stop_after);
}

}  // namespace

InterruptibleRunOptions::InterruptibleRunOptions() {
    options.set_interrupt_check(signal_handler_raised);
}

void bind_options(nb::module_& module) {
    bind_fingerprints(module);
    bind_session_options(module);
    bind_environment(module);
    bind_run_options(module);
}

}  // namespace sardonyx::python
