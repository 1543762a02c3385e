// Streams and events. Work stays pending until the host waits for it, or for something that was ordered after it.

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

using Work = std::function<void()>;

struct StreamState {
    std::deque<Work> pending;
    size_t started = 0;
};

/// The end of what a stream had been given at some moment.
struct Mark {
    std::shared_ptr<StreamState> stream;
    size_t position = 0;

    [[nodiscard]] bool is_reached() const { return stream == nullptr || stream->started >= position; }

    void reach() const {
        try {
            while (!is_reached()) {
                const Work work = std::move(stream->pending.front());
                stream->pending.pop_front();
                ++stream->started;
                work();
            }
        } catch (...) {
            stream->started += std::exchange(stream->pending, {}).size();
            throw;
        }
    }
};

struct Event {
    bool is_timed;
    Mark mark;
    std::shared_ptr<std::int64_t> microseconds;
};

/// The device's clock. Each launch, library call, copy or graph takes a microsecond.
std::int64_t microseconds = 0;

/// Any address names a stream, so that a test can make up the caller's. The default streams exist on each device.
using StreamName = std::pair<cudaStream_t, int>;
auto& streams = *new std::map<StreamName, std::shared_ptr<StreamState>>();  // NOLINT(cert-err58-cpp)

bool is_legacy(cudaStream_t stream) {
    return stream == nullptr || stream == cudaStreamLegacy;
}

StreamName name_of(cudaStream_t stream) {
    if (is_legacy(stream)) {
        return {cudaStreamLegacy, current_device()};
    }
    return {stream, stream == cudaStreamPerThread ? current_device() : 0};
}

Mark end_of(const std::shared_ptr<StreamState>& state) {
    return {state, state->started + state->pending.size()};
}

Mark end_of(cudaStream_t stream) {
    std::shared_ptr<StreamState>& state = streams[name_of(stream)];
    if (state == nullptr) {
        state = std::make_shared<StreamState>();
    }
    return end_of(state);
}

cudaError_t push(cudaStream_t stream, Work work) {
    if (is_legacy(stream) && stand_in_gpu.neighbour_capture == kCaptureOnBlockingStream) {
        ++stand_in_gpu.broken_captures;
        return cudaErrorStreamCaptureImplicit;
    }
    if (const cudaError_t status = use_context(); status != cudaSuccess) {
        return status;
    }
    // The two default streams take turns. No other stream here is a blocking one.
    Mark earlier;
    if (is_legacy(stream) || stream == cudaStreamPerThread) {
        earlier = end_of(is_legacy(stream) ? cudaStreamPerThread : cudaStreamLegacy);
    }
    end_of(stream).stream->pending.emplace_back([earlier, work = std::move(work)] {
        earlier.reach();
        work();
    });
    return cudaSuccess;
}

cudaError_t wait_for(const Mark& mark) {
    const cudaError_t status = use_context_unsafely();
    if (status != cudaErrorStreamCaptureUnsupported) {
        ++stand_in_gpu.waits;
        mark.reach();
    }
    return status;
}

Event& state_of(cudaEvent_t event) {
    return *reinterpret_cast<Event*>(event);
}

}  // namespace

void count_objects(int change) {
    std::atomic_ref(stand_in_gpu.live_objects).fetch_add(change);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work, const void* kernel) {
    if (is_capturing()) {
        return capture(stream, std::move(work), kernel);
    }
    const GpuLock lock = lock_gpu();
    stand_in_gpu.last_stream = reinterpret_cast<std::intptr_t>(stream);
    return push(stream, [work = std::move(work)] {
        work();
        ++microseconds;
    });
}

void finish_every_stream() {
    const GpuLock lock = lock_gpu();
    for (const auto& [name, state] : streams) {
        end_of(state).reach();
    }
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
    const cudaError_t status = flags == cudaStreamNonBlocking ? use_context() : cudaErrorNotSupported;
    if (status == cudaSuccess) {
        count_objects(1);
        *stream = reinterpret_cast<cudaStream_t>(new char());
    }
    return status;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    const GpuLock lock = lock_gpu();
    streams.erase(name_of(stream));
    forget_stream(stream);
    count_objects(-1);
    delete reinterpret_cast<char*>(stream);
    return use_context();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    const GpuLock lock = lock_gpu();
    return wait_for(end_of(stream));
}

cudaError_t cudaDeviceSynchronize() {
    const GpuLock lock = lock_gpu();
    if (stand_in_gpu.neighbour_capture != kNoCapture) {
        ++stand_in_gpu.broken_captures;
        return cudaErrorStreamCaptureUnsupported;
    }
    const cudaError_t status = wait_for({});
    if (status == cudaSuccess) {
        ++stand_in_gpu.device_waits;
        finish_every_stream();
    }
    return status;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    if (!is_legacy(stream)) {
        return cudaErrorNotSupported;
    }
    *status = cudaStreamCaptureStatusNone;
    return stand_in_gpu.neighbour_capture == kCaptureOnBlockingStream ? cudaErrorStreamCaptureImplicit : use_context();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    const cudaError_t status = use_context();
    if (status == cudaSuccess) {
        count_objects(1);
        *event = reinterpret_cast<cudaEvent_t>(new Event{.is_timed = (flags & cudaEventDisableTiming) == 0});
    }
    return status;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    const GpuLock lock = lock_gpu();
    count_objects(-1);
    delete &state_of(event);
    return use_context();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (is_capturing()) {
        return cudaErrorStreamCaptureUnsupported;
    }
    const GpuLock lock = lock_gpu();
    const auto time = std::make_shared<std::int64_t>();
    const cudaError_t status = push(stream, [time] { *time = microseconds; });
    if (status == cudaSuccess) {
        state_of(event).mark = end_of(stream);
        state_of(event).microseconds = time;
    }
    return status;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    if (is_capturing()) {
        return cudaErrorStreamCaptureIsolation;
    }
    const GpuLock lock = lock_gpu();
    return push(stream, [mark = state_of(event).mark] { mark.reach(); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    const GpuLock lock = lock_gpu();
    return wait_for(state_of(event).mark);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    const GpuLock lock = lock_gpu();
    for (const Event* event : {&state_of(start), &state_of(end)}) {
        if (!event->is_timed || event->microseconds == nullptr) {
            return cudaErrorInvalidResourceHandle;
        }
        if (!event->mark.is_reached()) {
            return cudaErrorNotReady;
        }
    }
    *milliseconds = static_cast<float>(*state_of(end).microseconds - *state_of(start).microseconds) / 1000;
    return use_context();
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
