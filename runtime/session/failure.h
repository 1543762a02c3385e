#pragma once

#include <exception>

namespace sardonyx {

/// What `action` throws, or null.
template <typename Action>
std::exception_ptr failure_of(const Action& action) {
    try {
        action();
    } catch (...) {
        if (std::exception_ptr failure = std::current_exception()) {
            return failure;
        }
        throw;  // The unwinding of a thread that exits is no C++ exception, and stopping it would abort.
    }
    return nullptr;
}

}  // namespace sardonyx
