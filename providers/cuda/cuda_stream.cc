#include "providers/cuda/cuda_stream.h"

#include <exception>
#include <utility>

#include "core/fail.h"
#include "providers/cuda/stream_queue.h"

namespace sardonyx::cuda {
namespace {

class GraphRecording final : public Recording {
public:
    GraphRecording(cudaGraphExec_t graph, cudaStream_t stream) : graph_(graph), stream_(stream) {}

    void replay() override { check(cudaGraphLaunch(graph_.get(), stream_), "replay a graph"); }

private:
    Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
    cudaStream_t stream_;
};

cudaStream_t create_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    return stream;
}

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
    }
}

}  // namespace

CudaStream::CudaStream(std::shared_ptr<CudaDevice> device)
    : device_(std::move(device)),
      own_stream_(create_stream()),
      stream_(device_->settings().user_stream.value_or(own_stream_.get())),
      staging_(stream_),
      fault_(allocate_pinned(sizeof(FaultWord))) {
    *static_cast<FaultWord*>(fault_.get()) = 0;
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, fault_.get(), 0), "map host memory");
    fault_on_device_ = static_cast<FaultWord*>(mapped);
}

void CudaStream::activate() {
    check(cudaSetDevice(device_->settings().traits.index), "select the device");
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

std::unique_ptr<Recording> CudaStream::record(FunctionRef<void()> enqueue) {
    if (device_->cudnn().is_in_use()) {
        // Making the handle allocates, which a capture forbids.
        cudnn_.get();
    }
    check(cudaStreamBeginCapture(own_stream_.get(), cudaStreamCaptureModeThreadLocal), "begin a capture");
    is_recording_ = true;
    std::optional<std::string> obstacle;
    try {
        enqueue();
    } catch (const std::exception& error) {
        // The caller then queues the work plainly, and meets the error again unless capturing was its cause.
        obstacle = error.what();
    }
    is_recording_ = false;

    cudaGraph_t captured = nullptr;
    cudaError_t status = cudaStreamEndCapture(own_stream_.get(), &captured);
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
    if (!obstacle && status == cudaSuccess) {
        cudaGraphExec_t executable = nullptr;
        status = cudaGraphInstantiateWithFlags(&executable, captured, 0);
        if (status == cudaSuccess) {
            return std::make_unique<GraphRecording>(executable, stream_);
        }
    }
    dismiss(status);
    device_->settings().logger.write(LogLevel::kWarning, "cuda: runs of this shape will use no graph: " +
                                                             obstacle.value_or(cudaGetErrorString(status)));
    return nullptr;
}

void CudaStream::run(const Job& job, Addresses addresses) {
    addresses.fault = fault_on_device_;
    StreamQueue queue(is_recording_ ? own_stream_.get() : stream_, cudnn_, device_->settings().overlaps_launches);
    job.run(addresses, queue);
}

}  // namespace sardonyx::cuda
