#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <new>

#include "bindings/python/async_run.h"
#include "bindings/python/classes.h"
#include "bindings/python/interpreter.h"
#include "sardonyx/batcher.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

struct BatcherHandle {
    std::shared_ptr<const Batcher> batcher;
};

void load(BatcherHandle* handle, const std::filesystem::path& model, int max_batch, int max_queue,
          std::size_t max_queued_bytes, const SessionOptions& options, const EnvironmentHandle& shared) {
    const Batcher batcher = [&] {
        const GilRelease other_threads_may_run;
        return Batcher(model, {max_batch, max_queue, max_queued_bytes}, options, *shared.environment);
    }();
    new (handle) BatcherHandle{destroyed_without_gil(batcher)};
}

bool submit(const BatcherHandle& handle, std::vector<std::string> output_names, nb::handle input_feed,
            const std::stop_source& stop, nb::callable finish) {
    AsyncRun pending(handle.batcher->session(), input_feed, std::move(finish));
    const GilRelease the_run_may_start;
    return handle.batcher->submit(std::move(pending.inputs), std::move(output_names), std::move(pending.callback),
                                  stop.get_token());
}

}  // namespace

void bind_batcher(nb::module_& module) {
    nb::class_<std::stop_source>(module, "StopSource")
        .def(nb::init<>())
        .def("stop", [](const std::stop_source& source) { source.request_stop(); });
    const auto statistics = [](const BatcherHandle& handle) {
        const BatcherStatistics counts = handle.batcher->statistics();
        return std::tuple(counts.queued, counts.runs, counts.requests);
    };
    nb::class_<BatcherHandle>(module, "Batcher")
        .def("__init__", &load)
        .def("submit", &submit)
        .def("statistics", statistics)
        .def("obstacle", [](const BatcherHandle& handle) { return to_text(handle.batcher->obstacle()); })
        .def("pads", [](const BatcherHandle& handle) { return handle.batcher->pads(); })
        .def("inputs", [](const BatcherHandle& handle) { return handle.batcher->session().inputs(); })
        .def("outputs", [](const BatcherHandle& handle) { return handle.batcher->session().outputs(); });
}

}  // namespace sardonyx::python
