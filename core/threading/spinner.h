#pragma once

#include <thread>

namespace sardonyx {

/// Waits a moment. It gives up the core now and then, in case the thread that it waits for needs it.
class Spinner {
public:
    /// Returns true when it yielded, which is rarely enough to look at the clock.
    bool pause() {
        constexpr unsigned kSpinsPerYield = 512;
        if (++spins_ % kSpinsPerYield == 0) {
            std::this_thread::yield();
            return true;
        }
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
        return false;
    }

private:
    unsigned spins_ = 0;
};

}  // namespace sardonyx
