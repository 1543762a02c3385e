#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace sardonyx::cuda {

/// Throws `kOutOfMemory` or `kProviderFailure` unless the call succeeded. `action` follows "failed to" in the message.
void check(cudaError_t status, const char* action);

/// For a call whose failure nobody can be told of, so that it is not mistaken for that of a later one.
void dismiss(cudaError_t status) noexcept;

int device_attribute(int device, cudaDeviceAttr name);

/// Lets this thread allocate, free and wait while another one captures a graph in the global mode, as PyTorch does.
/// Without it the call fails, and the other thread's capture is lost.
class RelaxedCaptureScope {
public:
    RelaxedCaptureScope() noexcept { dismiss(cudaThreadExchangeStreamCaptureMode(&mode_)); }
    RelaxedCaptureScope(const RelaxedCaptureScope&) = delete;
    RelaxedCaptureScope& operator=(const RelaxedCaptureScope&) = delete;
    ~RelaxedCaptureScope() { dismiss(cudaThreadExchangeStreamCaptureMode(&mode_)); }

private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// Makes a device the calling thread's current one for a while, with captures relaxed. It stays current afterwards if
/// going back would start a context on GPU 0.
class DeviceScope {
public:
    explicit DeviceScope(int device);
    DeviceScope(const DeviceScope&) = delete;
    DeviceScope& operator=(const DeviceScope&) = delete;
    ~DeviceScope();

private:
    int device_;
    int previous_;
    RelaxedCaptureScope relaxed_;
};

/// Calls `destroy(object)` in the scope of a device that is in use. On a thread that has chosen none, CUDA would start
/// GPU 0 just for that.
void destroy_on_started_device(void (*destroy)(void*), void* object) noexcept;

template <auto kDestroy>
struct DestroyWith {
    template <typename Object>
    void operator()(Object* object) const noexcept {
        destroy_on_started_device(&destroy<Object>, object);
    }

private:
    template <typename Object>
    static void destroy(void* object) {
        if constexpr (std::is_same_v<decltype(kDestroy(static_cast<Object*>(object))), cudaError_t>) {
            dismiss(kDestroy(static_cast<Object*>(object)));
        } else {
            kDestroy(static_cast<Object*>(object));
        }
    }
};

/// Owns a handle of one of NVIDIA's libraries.
template <typename Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, DestroyWith<kDestroy>>;

}  // namespace sardonyx::cuda
