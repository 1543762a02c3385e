#include "providers/cuda/cuda_stream.h"

#include <chrono>
#include <utility>
#include <vector>

#include "core/fail.h"

namespace sardonyx::cuda {
namespace {

void throw_for(FaultWord word) {
    const int64_t cause = word >> kFaultBits;
    switch (static_cast<Fault>(word & ((1 << kFaultBits) - 1))) {
        case Fault::kNone:
            return;
        case Fault::kIndex:
            fail(ErrorCode::kInvalidArgument, "index {} is out of range", cause);
        case Fault::kDivisionByZero:
            fail(ErrorCode::kInvalidArgument, "the integer {} is divided by zero", cause);
        case Fault::kRotaryPosition:
            fail(ErrorCode::kInvalidArgument, "a token from position {} is outside the rotary tables", cause);
        case Fault::kCacheLength:
            fail(ErrorCode::kInvalidArgument, "a length of {} does not fit the past and the total length", cause);
        case Fault::kSequenceLength:
            fail(ErrorCode::kInvalidArgument, "a sequence of these steps cannot have the length {}", cause);
        case Fault::kWindowStart:
            fail(ErrorCode::kInvalidArgument, "the steps from index {} do not fit the cache", cause);
        case Fault::kImageIndex:
            fail(ErrorCode::kInvalidArgument, "batch index {} is out of range", cause);
    }
}

cudaEvent_t create_event(unsigned flags) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "make an event");
    return event;
}

/// Not while another thread captures a blocking stream, whose capture any use of the default stream would end.
bool can_use_default_stream() {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(cudaStreamLegacy, &capture);
    dismiss(status);
    return status != cudaErrorStreamCaptureImplicit;
}

}  // namespace

CudaStream::CudaStream(std::shared_ptr<CudaDevice> device)
    : device_(std::move(device)),
      own_stream_(create_stream()),
      stream_(device_->settings().user_stream.value_or(own_stream_.get())),
      default_work_(create_event(cudaEventDisableTiming)),
      staging_(stream_),
      recorder_(device_->settings(), stream_, cudnn_),
      fault_(allocate_pinned(sizeof(FaultWord))) {
    *static_cast<FaultWord*>(fault_.get()) = 0;
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, fault_.get(), 0), "map host memory");
    fault_on_device_ = static_cast<FaultWord*>(mapped);
}

void CudaStream::activate() {
    check(cudaSetDevice(device_->settings().traits.index), "select the device");
    staging_.set_pool(nullptr);
    // The legacy default stream itself follows every blocking stream, which the per-thread default streams are.
    if (stream_ != nullptr && stream_ != cudaStreamLegacy && can_use_default_stream()) {
        check(cudaEventRecord(default_work_.get(), cudaStreamLegacy), "mark the default stream's work");
        check(cudaStreamWaitEvent(stream_, default_work_.get(), 0), "follow the default stream");
    }
}

void CudaStream::upload(const void* host, void* device, size_t size) {
    staging_.upload({static_cast<const std::byte*>(host), size}, static_cast<std::byte*>(device));
}

void CudaStream::download(const void* device, void* host, size_t size) {
    staging_.download(static_cast<const std::byte*>(device), {static_cast<std::byte*>(host), size});
}

void CudaStream::copy(const void* source, void* destination, size_t size) {
    check(cudaMemcpyAsync(destination, source, size, cudaMemcpyDeviceToDevice, stream_), "copy on the device");
}

void CudaStream::synchronize() {
    staging_.drain();
    throw_for(std::exchange(*static_cast<FaultWord*>(fault_.get()), 0));
}

void CudaStream::submit(const Submission& submission, FunctionRef<void()> enqueue) {
    recorder_.submit(submission, [&](Queue& queue) {
        submitted_to_ = &queue;
        try {
            enqueue();
        } catch (...) {
            submitted_to_ = nullptr;
            throw;
        }
        submitted_to_ = nullptr;
    });
}

void CudaStream::time(std::span<Interval> intervals, FunctionRef<void(size_t index)> enqueue) {
    // The first is the origin. Each interval has two of its own, so that it leaves out the host's time between them.
    std::vector<Owned<cudaEvent_t, cudaEventDestroy>> events(1 + 2 * intervals.size());
    for (auto& event : events) {
        event.reset(create_event(cudaEventDefault));
    }
    const auto mark = [&](size_t event) { check(cudaEventRecord(events[event].get(), stream_), "note the time"); };
    synchronize();
    const auto origin = std::chrono::steady_clock::now();
    mark(0);
    for (size_t index = 0; index < intervals.size(); ++index) {
        mark(2 * index + 1);
        enqueue(index);
        mark(2 * index + 2);
    }
    synchronize();

    // From one event to the next, because a float of milliseconds would lose a short step late in a long run.
    auto time = origin;
    for (size_t event = 1; event < events.size(); ++event) {
        float elapsed = 0;
        check(cudaEventElapsedTime(&elapsed, events[event - 1].get(), events[event].get()), "tell the time");
        time += std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<float, std::milli>(elapsed));
        Interval& interval = intervals[(event - 1) / 2];
        (event % 2 == 1 ? interval.start : interval.end) = time;
    }
}

void CudaStream::run(const Job& job, Addresses addresses, const Slack& slack) {
    addresses.fault = fault_on_device_;
    StreamQueue plain = recorder_.plain_queue();
    Queue& queue = submitted_to_ != nullptr ? *submitted_to_ : plain;
    queue.set_slack(slack);
    job.run(addresses, queue);
}

}  // namespace sardonyx::cuda
