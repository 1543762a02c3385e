#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "runtime/execution/execution_context.h"

namespace sardonyx {

/// Lists the calls of a run as `provider:operator`, in the order in which they end.
class CallLog final : public CallObserver {
public:
    void observe(FunctionRef<Call()> describe, Clock::time_point /*start*/, Clock::time_point /*end*/) override {
        const Call call = describe();
        const std::lock_guard lock(mutex_);
        calls.push_back(std::string(call.provider) + ":" + std::string(call.op()));
    }

    std::vector<std::string> calls;

private:
    std::mutex mutex_;
};

}  // namespace sardonyx
