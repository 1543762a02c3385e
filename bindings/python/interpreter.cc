#include "bindings/python/interpreter.h"

#include <unistd.h>

#include <atomic>
#include <chrono>

namespace sardonyx::python {
namespace {

namespace nb = nanobind;

// Atomics and no lock, because `fork` may happen at any time.
std::atomic<unsigned long> main_thread;
std::atomic<bool> is_closed;
std::atomic<int> entries;
thread_local int own_entries = 0;

bool on_main_thread() {
    return PyThread_get_thread_ident() == main_thread.load(std::memory_order_relaxed);
}

}  // namespace

GilRelease::~GilRelease() {
    try {
        PyEval_RestoreThread(thread_);
    } catch (...) {
        // Python has exited, and is ending this thread by unwinding its stack, where destructors would need the GIL.
        // From version 3.14 it parks the thread itself, like this.
        while (true) {
            pause();
        }
    }
}

InterpreterEntry::InterpreterEntry() noexcept {
    // Counting first means that `close_interpreter` either sees this entry or prevents it.
    ++entries;
    entered_ = !is_closed || (on_main_thread() && Py_IsInitialized() != 0);
    if (entered_) {
        ++own_entries;
        state_ = PyGILState_Ensure();
    } else {
        --entries;
    }
}

InterpreterEntry::~InterpreterEntry() {
    if (entered_) {
        PyGILState_Release(state_);
        --own_entries;
        --entries;
    }
}

int close_interpreter() {
    is_closed = true;
    return entries - own_entries;
}

void set_main_thread(unsigned long identifier) {
    main_thread = identifier;
    entries = own_entries;
}

bool signal_handler_raised() {
    using Clock = std::chrono::steady_clock;
    // Taking the GIL from a busy thread costs 5 ms, which is too much to pay each time that the engine asks.
    constexpr auto kInterval = std::chrono::milliseconds(40);
    static Clock::time_point next_check;

    if (!on_main_thread() || Clock::now() < next_check) {
        return false;
    }
    const InterpreterEntry entry;
    next_check = Clock::now() + kInterval;
    return entry && (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0);
}

nb::str to_text(std::string_view bytes) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size goes with it.
    PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
    if (text == nullptr) {
        throw nb::python_error();
    }
    return nb::steal<nb::str>(text);
}

}  // namespace sardonyx::python
