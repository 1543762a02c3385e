#include "bindings/python/async_run.h"

#include "bindings/python/errors.h"
#include "bindings/python/feed.h"
#include "bindings/python/interpreter.h"

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

/// What an asynchronous run needs of Python until it ends.
struct PendingRun {
    Feed feed;
    nb::callable finish;
};

nb::object to_outcome(const std::vector<Value>& outputs, const std::exception_ptr& error) {
    try {
        return error ? to_exception(error) : to_results(outputs);
    } catch (const std::exception&) {
        return to_exception(std::current_exception());
    }
}

}  // namespace

nb::list to_results(const std::vector<Value>& outputs) {
    nb::list results;
    for (const Value& output : outputs) {
        results.append(to_python(output));
    }
    return results;
}

AsyncRun::AsyncRun(const Session& session, nb::handle input_feed, nb::callable finish) {
    auto pending = destroyed_with_gil(PendingRun{Feed(session, input_feed), std::move(finish)});
    inputs = pending->feed.values();
    callback = [pending = std::move(pending)](const std::vector<Value>& outputs,
                                              const std::exception_ptr& error) mutable {
        if (const InterpreterEntry entry{}) {
            try {
                pending->finish(to_outcome(outputs, error));
            } catch (nb::python_error& raised) {
                raised.discard_as_unraisable("the callback of run_async");
            }
            pending.reset();
        }
    };
}

}  // namespace sardonyx::python
