#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>
#include <utility>

// Crossing between the interpreter and the engine's threads, up to the moment at which the process exits.

namespace sardonyx::python {

/// Lets other Python threads run. Unlike nanobind's guard, it does not abort when a daemon thread outlives Python.
class GilRelease {
public:
    GilRelease() noexcept : thread_(PyEval_SaveThread()) {}
    GilRelease(const GilRelease&) = delete;
    GilRelease& operator=(const GilRelease&) = delete;
    ~GilRelease();

private:
    PyThreadState* thread_;
};

/// Takes the GIL on any thread. It is false once Python has begun to exit, and nothing of Python may then be touched.
class InterpreterEntry {
public:
    InterpreterEntry() noexcept;
    InterpreterEntry(const InterpreterEntry&) = delete;
    InterpreterEntry& operator=(const InterpreterEntry&) = delete;
    ~InterpreterEntry();

    explicit operator bool() const noexcept { return entered_; }

private:
    bool entered_ = false;
    PyGILState_STATE state_ = PyGILState_UNLOCKED;
};

/// Refuses later entries from all threads but the main one, and says how many have yet to leave.
int close_interpreter();

/// Names the thread that handles signals, and forgets all others. Call it at import, and in the child after `fork`.
void set_main_thread(unsigned long identifier);

/// For `RunOptions::set_interrupt_check`. Runs Python's signal handlers, and leaves what one of them raises pending.
bool signal_handler_raised();

/// What a signal handler raised during a run takes the place of the run's own result.
inline void raise_pending_exception() {
    if (PyErr_Occurred() != nullptr) {
        throw nanobind::python_error();
    }
}

/// Shares something that refers to Python objects with threads that do not hold the GIL. At exit it is abandoned.
template <typename T>
std::shared_ptr<T> destroyed_with_gil(T object) {
    return {new T(std::move(object)), [](const T* kept) {
                if (const InterpreterEntry entry{}) {
                    delete kept;
                }
            }};
}

/// Holds something whose destructor waits for threads that may want the GIL. Drop the pointer only with the GIL.
template <typename T>
std::shared_ptr<T> destroyed_without_gil(T object) {  // NOLINT(performance-unnecessary-value-param): some types move.
    return {new T(std::move(object)), [](const T* kept) {
                const GilRelease waiting_threads_may_finish;
                delete kept;
            }};
}

/// For text that can quote a damaged file, and so need not be UTF-8.
nanobind::str to_text(std::string_view bytes);

}  // namespace sardonyx::python
