#pragma once

#include <chrono>

#include "allocators/allocator.h"
#include "core/function_ref.h"
#include "core/logger.h"
#include "core/threading/run_control.h"
#include "runtime/planning/call.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

class DeviceWork;
class LargePlans;
class ProviderSet;
class SpareBlocks;
class ThreadPool;

/// Is told of each call once it has run, on the thread that ran it.
class CallObserver {
public:
    using Clock = std::chrono::steady_clock;

    virtual ~CallObserver() = default;

    /// `describe` takes about a microsecond.
    virtual void observe(FunctionRef<Call()> describe, Clock::time_point start, Clock::time_point end) = 0;
};

/// What every part of one run shares. A lone plan on the host needs only the first two.
struct ExecutionContext {
    ThreadPool& pool;
    Allocator& allocator;
    const ProviderSet* providers = nullptr;
    const Logger* logger = nullptr;
    LargePlans* large_plans = nullptr;
    ExecutionMode mode = ExecutionMode::kSequential;
    bool memory_pattern = true;
    RunControl* control = nullptr;
    CallObserver* observer = nullptr;
    SpareBlocks* spare_outputs = nullptr;  ///< Null in a subgraph whose results do not go straight to the caller.
    DeviceWork* devices = nullptr;         ///< `Program::run` sets it.
    bool names_failed_step = true;
    bool waits_for_each_step = false;  ///< On a device, so that an error is the step's own.

    void stop_if_asked() const {
        if (control != nullptr) {
            control->check();
        }
    }
};

}  // namespace sardonyx
