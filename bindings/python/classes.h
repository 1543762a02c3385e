#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "sardonyx/environment.h"
#include "sardonyx/run_options.h"

// The classes of sardonyx._native, which _native.pyi describes.

namespace sardonyx::python {

struct EnvironmentHandle {
    std::shared_ptr<Environment> environment;
};

/// Ctrl-C stops every run that has these.
struct InterruptibleRunOptions {
    InterruptibleRunOptions();

    RunOptions options;
    bool releases_memory = false;  ///< Whether a run ends with `Session::release_memory`.
};

void bind_options(nanobind::module_& module);
void bind_value(nanobind::module_& module);
void bind_session(nanobind::module_& module);
void bind_batcher(nanobind::module_& module);
void bind_generator(nanobind::module_& module);
void bind_quantization(nanobind::module_& module);

}  // namespace sardonyx::python
