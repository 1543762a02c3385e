#include "serving/request_queue.h"

#include <algorithm>
#include <utility>

namespace sardonyx::serving {
namespace {

/// A run of this length already keeps the threads busy and reads each weight for many rows. A longer one would only
/// make its first request wait for the others, and pad more.
constexpr double kLongestBatchSeconds = 0.05;

}  // namespace

bool RequestQueue::push(Request request, FunctionRef<void()> wake_runner) {
    const std::scoped_lock lock(mutex_);
    if (!waiting_.empty() &&
        (std::ssize(waiting_) >= options_.max_queue || bytes_ + request.bytes > options_.max_queued_bytes)) {
        return false;
    }
    if (idle_runners_ > 0) {
        wake_runner();
        --idle_runners_;
    }
    bytes_ += waiting_.emplace_back(std::move(request)).bytes;
    return true;
}

template <typename Predicate>
void RequestQueue::move_out(Requests& taken, const Predicate& is_wanted) {
    for (auto request = waiting_.begin(); request != waiting_.end();) {
        if (is_wanted(*request)) {
            bytes_ -= taken.emplace_back(std::move(*request)).bytes;
            request = waiting_.erase(request);
        } else {
            ++request;
        }
    }
}

Requests RequestQueue::take_stopped() {
    Requests stopped;
    const std::scoped_lock lock(mutex_);
    move_out(stopped, [](const Request& request) { return request.stop.stop_requested(); });
    return stopped;
}

Requests RequestQueue::take_batch() {
    Requests batch;
    std::int64_t rows = 0;
    size_t bytes = 0;
    const std::scoped_lock lock(mutex_);
    const auto joins = [&](const Request& request) {
        const Request& first = batch.front();
        return first.rows > 0 && request.rows > 0 && rows + request.rows <= options_.max_batch &&
               static_cast<double>(bytes + request.bytes) * seconds_per_byte_ <= kLongestBatchSeconds &&
               request.output_names == first.output_names && rules_.fit_together(first.inputs, request.inputs);
    };
    move_out(batch, [&](const Request& request) {
        const bool is_taken = batch.empty() || joins(request);
        rows += is_taken ? request.rows : 0;
        bytes += is_taken ? request.bytes : 0;
        return is_taken;
    });
    idle_runners_ += batch.empty() ? 1 : 0;
    return batch;
}

void RequestQueue::note_run(std::span<const Request> requests, double seconds) {
    constexpr double kWeightOfLatest = 0.25;
    size_t bytes = 1;
    for (const Request& request : requests) {
        bytes += request.bytes;
    }
    const std::scoped_lock lock(mutex_);
    seconds_per_byte_ += kWeightOfLatest * (seconds / static_cast<double>(bytes) - seconds_per_byte_);
    ++statistics_.runs;
    statistics_.requests += requests.size();
}

BatcherStatistics RequestQueue::statistics() const {
    const std::scoped_lock lock(mutex_);
    return {waiting_.size(), statistics_.runs, statistics_.requests};
}

}  // namespace sardonyx::serving
