#include "sardonyx/run_options.h"

#include "core/threading/run_control.h"

namespace sardonyx {

RunOptions::RunOptions() : state_(std::make_shared<State>()) {}

RunOptions& RunOptions::set_cancelled(bool cancelled) {
    state_->is_cancelled = cancelled;
    return *this;
}

bool RunOptions::is_cancelled() const noexcept {
    return state_->is_cancelled;
}

RunOptions& RunOptions::set_deadline(std::chrono::steady_clock::time_point deadline) {
    state_->deadline = deadline;
    return *this;
}

RunOptions& RunOptions::set_interrupt_check(std::function<bool()> is_interrupted) {
    state_->is_interrupted = std::move(is_interrupted);
    return *this;
}

}  // namespace sardonyx
