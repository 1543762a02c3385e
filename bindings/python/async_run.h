#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "sardonyx/session.h"

namespace sardonyx::python {

nanobind::list to_results(const std::vector<Value>& outputs);

/// The arguments of a run that ends on another thread. The callback keeps the arrays that the inputs borrow.
struct AsyncRun {
    /// `finish` takes the list of outputs, or the exception.
    AsyncRun(const Session& session, nanobind::handle input_feed, nanobind::callable finish);

    std::vector<NamedValue> inputs;
    RunCallback callback;
};

}  // namespace sardonyx::python
