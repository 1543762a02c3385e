#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "bindings/python/async_run.h"
#include "bindings/python/classes.h"
#include "bindings/python/feed.h"
#include "bindings/python/interpreter.h"
#include "runtime/session/tensor_transfer.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

using SharedSession = std::shared_ptr<const Session>;
using OutputNames = std::optional<std::vector<std::string>>;

/// `set_providers` puts another session here, so whatever lets Python code run works on a copy of the pointer.
struct SessionHandle {
    SharedSession session;
};

const InterruptibleRunOptions& to_run_options(nb::handle source) {
    // Never destroyed, because a daemon thread may still be running at exit.
    static const InterruptibleRunOptions& defaults = *new InterruptibleRunOptions();
    if (source.is_none()) {
        return defaults;
    }
    if (!nb::isinstance<InterruptibleRunOptions>(source)) {
        throw nb::type_error("run_options must be a RunOptions or None");
    }
    return nb::cast<const InterruptibleRunOptions&>(source);
}

template <typename Run>
void run_without_gil(const Session& session, nb::handle run_options, const Run& run) {
    const InterruptibleRunOptions& settings = to_run_options(run_options);
    const bool releases_memory = settings.releases_memory;
    try {
        const GilRelease other_threads_may_run;
        run(settings.options);
        if (releases_memory) {
            session.release_memory();
        }
    } catch (const Error&) {
        raise_pending_exception();
        throw;
    }
    raise_pending_exception();
}

nb::list run(const SessionHandle& handle, OutputNames output_names, nb::handle input_feed, nb::handle run_options) {
    const SharedSession session = handle.session;
    const Feed feed(*session, input_feed);
    const std::vector<std::string> names = std::move(output_names).value_or(std::vector<std::string>());
    std::vector<Value> outputs;
    run_without_gil(*session, run_options,
                    [&](const RunOptions& options) { outputs = session->run(feed.values(), names, options); });
    return to_results(outputs);
}

/// Each output's place is a tensor to write, or a device for new memory. The binding lasts for this run alone, so no
/// Python thread can change it meanwhile.
std::vector<Value> run_bound(const SessionHandle& handle, nb::handle input_feed,
                             const std::vector<std::pair<std::string, nb::object>>& places, nb::handle run_options) {
    const SharedSession session = handle.session;
    const Feed feed(*session, input_feed);
    IoBinding binding(*session);
    for (const auto& [name, value] : feed.values()) {
        binding.bind_input(name, value);
    }
    for (const auto& [name, place] : places) {
        if (nb::isinstance<Device>(place)) {
            binding.bind_output(name, nb::cast<Device>(place));
        } else {
            binding.bind_output(name, nb::cast<const Value&>(place).tensor());
        }
    }
    run_without_gil(*session, run_options, [&](const RunOptions& options) { session->run(binding, options); });

    std::vector<Value> outputs;
    for (const NamedValue& output : binding.outputs()) {
        outputs.push_back(output.value);
    }
    return outputs;
}

void run_async(const SessionHandle& handle, OutputNames output_names, nb::handle input_feed, nb::handle run_options,
               nb::callable finish) {
    const SharedSession session = handle.session;
    const RunOptions& options = to_run_options(run_options).options;
    AsyncRun pending(*session, input_feed, std::move(finish));
    const GilRelease the_run_may_start;
    session->run_async(std::move(pending.inputs), std::move(output_names).value_or(std::vector<std::string>()), options,
                       std::move(pending.callback));
}

template <typename Source>
void load(SessionHandle* handle, const Source& model, const SessionOptions& options, const EnvironmentHandle& shared) {
    const Session session = [&] {
        const GilRelease other_threads_may_run;
        return Session(model, options, *shared.environment);
    }();
    new (handle) SessionHandle{destroyed_without_gil(session)};
}

void load_from_bytes(SessionHandle* handle, const nb::bytes& model, const SessionOptions& options,
                     const EnvironmentHandle& shared) {
    load(handle, std::span(static_cast<const std::byte*>(model.data()), model.size()), options, shared);
}

/// A method that only reads the session.
template <auto kMethod>
auto query(const SessionHandle& handle) {
    return std::invoke(kMethod, *handle.session);
}

/// A method that may wait for runs, which may in turn want the GIL to log.
template <auto kMethod, typename... Arguments>
auto command(const SessionHandle& handle, const Arguments&... arguments) {
    const SharedSession session = handle.session;
    const GilRelease runs_may_finish;
    return std::invoke(kMethod, *session, arguments...);
}

void wait_for_devices(const Session& session) {
    transfer::wait_for(session);
}

nb::dict metadata(const SessionHandle& handle) {
    const ModelMetadata metadata = handle.session->metadata();
    nb::dict properties;
    for (const auto& [key, value] : metadata.properties) {
        properties[to_text(key)] = to_text(value);
    }
    nb::dict fields;
    fields["producer_name"] = to_text(metadata.producer_name);
    fields["producer_version"] = to_text(metadata.producer_version);
    fields["domain"] = to_text(metadata.domain);
    fields["description"] = to_text(metadata.description);
    fields["graph_name"] = to_text(metadata.graph_name);
    fields["graph_description"] = to_text(metadata.graph_description);
    fields["version"] = metadata.version;
    fields["custom_metadata_map"] = properties;
    return fields;
}

nb::list placement(const SessionHandle& handle) {
    const SharedSession session = handle.session;
    nb::list rows;
    for (const auto& [node, op, provider, reason] : session->placement()) {
        rows.append(nb::make_tuple(to_text(node), to_text(op), to_text(provider), to_text(reason)));
    }
    return rows;
}

}  // namespace

void bind_session(nb::module_& module) {
    nb::class_<Dimension>(module, "Dimension").def_ro("size", &Dimension::size).def_ro("name", &Dimension::name);
    nb::class_<ValueInfo>(module, "ValueInfo")
        .def_ro("name", &ValueInfo::name)
        .def_ro("type", &ValueInfo::type)
        .def_ro("shape", &ValueInfo::shape);

    // Bytes come first, because the path overload would take them as a file name.
    nb::class_<SessionHandle>(module, "Session")
        .def("__init__", &load_from_bytes)
        .def("__init__", &load<std::filesystem::path>)
        .def("_swap", [](SessionHandle& handle, SessionHandle& other) { handle.session.swap(other.session); })
        .def("_inputs", &query<&Session::inputs>)
        .def("_overridable_initializers", &query<&Session::overridable_initializers>)
        .def("_initializers", &query<&Session::initializers>)
        .def("_outputs", &query<&Session::outputs>)
        .def("_provider_names", &query<&Session::providers>)
        .def("_metadata", &metadata)
        .def("_placement", &placement)
        .def("_start_profiling", &command<&Session::start_profiling, std::filesystem::path>)
        .def("_end_profiling", &command<&Session::end_profiling>)
        .def("release_memory", &command<&Session::release_memory>,
             "Gives the system the working memory that no run is using.")
        .def("_wait_for_devices", &command<&wait_for_devices>)
        .def("_run_bound", &run_bound, nb::arg(), nb::arg(), nb::arg().none())
        .def("_run_async", &run_async, nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
        .def("run", &run, nb::arg("output_names").none(), nb::arg("input_feed"),
             nb::arg("run_options").none() = nb::none(),
             "Returns the named outputs, or all of them for None, as new objects. Other threads run meanwhile.");
}

}  // namespace sardonyx::python
