#include "providers/cuda/recorder.h"

#include <algorithm>
#include <exception>
#include <string>

namespace sardonyx::cuda {
namespace {

// A graph takes some kilobytes for each command, on the host and on the device.
constexpr size_t kMaxRecordings = 256;
constexpr size_t kMaxCommands = 16384;

/// Enough for every bucket of lengths. A loop whose addresses never come again must not push all else out.
constexpr size_t kMaxUncapturedOfOneOrigin = 64;

}  // namespace

void Recorder::submit(const Submission& submission, Enqueue enqueue) {
    if (!is_enabled_) {
        StreamQueue queue = plain_queue();
        enqueue(queue);
        return;
    }
    const auto is_identical = [&](const Entry& entry) {
        return std::ranges::equal(entry.identity, submission.identity);
    };
    bool is_settled = true;
    if (!find(submission.origin, is_identical)) {
        listed_.clear();
        enqueue(listed_);
        if (!find(submission.origin, [&](const Entry& entry) { return entry.recording.resembles(listed_); })) {
            // A capture costs more than a run saves, so it waits until the work comes again. By then the libraries
            // have also made their first allocations, which a capture forbids.
            StreamQueue queue = plain_queue();
            enqueue(queue);
            add(submission);
            return;
        }
        Entry& entry = entries_.front();
        entry.identity.clear();
        is_settled = entry.recording.become(listed_);
        entry.identity.assign(submission.identity.begin(), submission.identity.end());
    }
    Recording& recording = entries_.front().recording;
    if (is_settled && !recording.is_captured() && has_capture_stream()) {
        capture(recording, enqueue);
    }
    recording.replay(enqueue, plain_queue());
}

bool Recorder::find(const void* origin, FunctionRef<bool(const Entry&)> matches) {
    const auto found =
        std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.origin == origin && matches(entry); });
    if (found == entries_.end()) {
        return false;
    }
    entries_.splice(entries_.begin(), entries_, found);
    return true;
}

void Recorder::drop(std::list<Entry>::const_iterator entry) {
    command_count_ -= entry->recording.size();
    entries_.erase(entry);
}

void Recorder::add(const Submission& submission) {
    size_t uncaptured = 0;
    const auto surplus = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
        uncaptured += entry.origin == submission.origin && !entry.recording.is_captured() ? 1 : 0;
        return uncaptured == kMaxUncapturedOfOneOrigin;
    });
    if (surplus != entries_.end()) {
        drop(surplus);
    }
    entries_.push_front(
        {submission.origin, {submission.identity.begin(), submission.identity.end()}, Recording(listed_, node_calls_)});
    command_count_ += listed_.size();
    while (entries_.size() > kMaxRecordings || (command_count_ > kMaxCommands && entries_.size() > 1)) {
        drop(std::prev(entries_.end()));
    }
}

void Recorder::capture(Recording& recording, Enqueue enqueue) {
    try {
        recording.capture(enqueue, {capture_stream_.get(), cudnn_, settings_.overlaps_launches});
    } catch (const std::exception& error) {
        // Queued plainly, the work meets the error again, unless capturing was its cause.
        settings_.logger.write(LogLevel::kWarning,
                               std::string("cuda: runs of this shape will use no graph: ") + error.what());
    }
}

bool Recorder::has_capture_stream() {
    if (capture_stream_ != nullptr) {
        return true;
    }
    green_context_ = GreenContext::of(settings_.traits.index);
    if (green_context_ != nullptr) {
        capture_stream_ = green_context_->make_stream();
    }
    if (capture_stream_ == nullptr && settings_.demands_graphs) {
        capture_stream_ = create_stream();
    }
    is_enabled_ = capture_stream_ != nullptr;
    if (!is_enabled_) {
        settings_.logger.write(LogLevel::kInfo,
                               "cuda: runs will use no graph, because the driver gave no green context; set "
                               "'enable_cuda_graph' if no other thread waits for the whole GPU");
    }
    return is_enabled_;
}

}  // namespace sardonyx::cuda
