#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <list>

#include "bindings/python/classes.h"
#include "bindings/python/feed.h"
#include "bindings/python/interpreter.h"
#include "runtime/profiling/diagnostics.h"
#include "sardonyx/sardonyx.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;
namespace fs = std::filesystem;

/// Samples are converted as a run's inputs are, which takes the model's declarations.
std::list<Feed> convert_samples(const fs::path& model, const SessionOptions& options, const nb::list& samples) {
    std::list<Feed> feeds;
    if (samples.empty()) {
        return feeds;
    }
    const auto session = destroyed_without_gil([&] {
        const GilRelease other_threads_may_run;
        return Session(diagnostics::model_file_of(model), options);
    }());
    for (const nb::handle sample : samples) {
        feeds.emplace_back(*session, sample);
    }
    return feeds;
}

QuantizeReport quantize_model(const fs::path& model, const fs::path& output, std::uint8_t precision,
                              const nb::list& samples, std::optional<double> max_error, const SessionOptions& session,
                              const nb::callable& progress) {
    const std::list<Feed> feeds = convert_samples(model, session, samples);
    QuantizeOptions options{.precision = Precision{precision}, .max_error = max_error, .session = session};
    for (const Feed& feed : feeds) {
        options.samples.push_back(feed.values());
    }
    // Calling into Python also lets Ctrl-C through.
    options.progress = [&](std::string_view stage, double fraction) {
        if (const InterpreterEntry entry{}) {
            try {
                progress(stage, fraction);
                return;
            } catch (nb::python_error& raised) {
                raised.restore();
            }
        }
        throw Error(ErrorCode::kCancelled, "it was stopped");
    };
    try {
        const GilRelease other_threads_may_run;
        return quantize(model, output, options);
    } catch (const Error&) {
        raise_pending_exception();
        throw;
    }
}

}  // namespace

void bind_quantization(nb::module_& module) {
    const auto widened = [](const QuantizeReport& report) {
        nb::dict forms;
        for (const auto& [node, form] : report.widened) {
            forms[to_text(node)] = form;
        }
        return forms;
    };
    nb::class_<QuantizeReport>(module, "QuantizeReport")
        .def_ro("written", &QuantizeReport::written)
        .def_ro("bytes_before", &QuantizeReport::bytes_before)
        .def_ro("bytes_after", &QuantizeReport::bytes_after)
        .def_ro("forms", &QuantizeReport::forms)
        .def_prop_ro("widened", widened)
        .def_ro("milliseconds_before", &QuantizeReport::milliseconds_before)
        .def_ro("milliseconds_after", &QuantizeReport::milliseconds_after)
        .def_ro("error", &QuantizeReport::error)
        .def_prop_ro("why_unmeasured", [](const QuantizeReport& report) { return to_text(report.why_unmeasured); });
    module.def("quantize", &quantize_model, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
               nb::arg());
    module.def("model_file_of", &diagnostics::model_file_of);
}

}  // namespace sardonyx::python
