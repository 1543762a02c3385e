#include "runtime/profiling/profiler.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "core/fail.h"
#include "core/io/atomic_file.h"
#include "core/platform/process.h"
#include "core/threading/rehearsal.h"

namespace sardonyx {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kTraceVersion = 1;

/// About 150 MB, so that a server that is left profiling does not grow for ever.
constexpr size_t kMaxEvents = 200'000;

double in_microseconds(CallObserver::Clock::duration duration) {
    return std::chrono::duration<double, std::micro>(duration).count();
}

std::string label_of(const Call& call) {
    return call.node != nullptr ? call.node->label() : std::string(call.op());
}

Json arguments_of(const Call& call) {
    return {{"op", label_of(call)},
            {"provider", call.provider},
            {"node", call.origin()},
            {"inputs", describe_operands(call.inputs)},
            {"outputs", describe_operands(call.outputs)},
            {"operations", call.work.operations},
            {"bytes", call.work.bytes},
            {"live_bytes", call.live_bytes}};
}

}  // namespace

void Trace::observe(FunctionRef<Call()> describe, Clock::time_point start, Clock::time_point end) {
    if (Rehearsal* const rehearsal = Rehearsal::current()) {
        const auto [saving, overhead] = rehearsal->take_findings();
        add({describe(), start, end - overhead, current_thread_id(), saving});
    } else {
        add({describe(), start, end, current_thread_id()});
    }
}

void Trace::observe_run(Clock::time_point start, Clock::time_point end) {
    add({std::nullopt, start, end, current_thread_id()});
}

void Trace::add(Event event) {
    const std::lock_guard lock(mutex_);
    if (events_.size() < kMaxEvents) {
        events_.push_back(std::move(event));
    } else {
        ++dropped_;
    }
}

std::string Trace::to_json() {
    const std::lock_guard lock(mutex_);
    const pid_t process = getpid();
    std::string text = fmt::format(R"({{"version":{},"traceEvents":[)", kTraceVersion);
    for (const Event& event : events_) {
        Json written{{"name", event.call ? label_of(*event.call) : "run"},
                     {"cat", event.call ? "node" : "run"},
                     {"ph", "X"},
                     {"ts", in_microseconds(event.start - origin_)},
                     {"dur", in_microseconds(event.end - event.start)},
                     {"pid", process},
                     {"tid", event.thread},
                     {"args", event.call ? arguments_of(*event.call) : Json::object()}};
        if (event.saving) {
            written["args"]["rehearsed_saving"] = in_microseconds(*event.saving);
        }
        text += &event == &events_.front() ? "\n" : ",\n";
        // A file's names need not be UTF-8.
        text += written.dump(-1, ' ', false, Json::error_handler_t::replace);
    }
    return text + "\n]}\n";
}

Profiler::~Profiler() {
    try {
        end();
    } catch (const std::exception& error) {
        logger_.write(LogLevel::kError, error.what());
    }
}

void Profiler::start(const std::filesystem::path& path) {
    require(!path.empty(), "a profile needs a path");
    const std::filesystem::path file = std::filesystem::absolute(path);
    if (!std::filesystem::is_directory(file.parent_path()) || std::filesystem::is_directory(file)) {
        fail(ErrorCode::kFileError, "cannot write the profile '{}': it must be a file in a folder that exists",
             path.string());
    }
    begin(file);
}

void Profiler::start_in_memory() {
    begin({});
}

void Profiler::begin(std::filesystem::path path) {
    const std::lock_guard lock(mutex_);
    require(trace_ == nullptr, "a profile is being recorded for '{}' already", path_.string());
    path_ = std::move(path);
    trace_ = std::make_shared<Trace>();
    is_on_ = true;
}

std::filesystem::path Profiler::end() {
    std::unique_lock lock(mutex_);
    if (trace_ == nullptr || path_.empty()) {
        return {};
    }
    write_file_atomically(path_, trace_->to_json());
    std::filesystem::path written = path_;
    finish(std::move(lock));
    return written;
}

std::string Profiler::take() {
    std::unique_lock lock(mutex_);
    require(trace_ != nullptr, "no profile is being recorded");
    std::string text = trace_->to_json();
    finish(std::move(lock));
    return text;
}

void Profiler::finish(std::unique_lock<ForkSafeMutex> lock) {
    is_on_ = false;
    const size_t dropped = std::exchange(trace_, nullptr)->dropped();
    lock.unlock();
    if (dropped > 0) {
        logger_.write(LogLevel::kWarning,
                      fmt::format("the profile holds its first {} events, and not {} later ones", kMaxEvents, dropped));
    }
}

std::shared_ptr<Trace> Profiler::trace() {
    if (!is_on_.load(std::memory_order_relaxed)) {
        return nullptr;
    }
    const std::lock_guard lock(mutex_);
    return trace_;
}

}  // namespace sardonyx
