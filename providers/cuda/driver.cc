#include "providers/cuda/driver.h"

#include <map>
#include <mutex>

namespace sardonyx::cuda {
namespace {

/// Null if the driver is older than `version`, which also chooses the function's signature.
template <typename Function>
Function driver_function(const char* name, unsigned version) {
    void* address = nullptr;
    const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault);
    dismiss(status);
    return status == cudaSuccess ? reinterpret_cast<Function>(address) : nullptr;
}

std::shared_ptr<GreenContext> create_green_context(int index) {
    const auto get_device = driver_function<PFN_cuDeviceGet_v2000>("cuDeviceGet", 12040);
    const auto get_resource = driver_function<PFN_cuDeviceGetDevResource_v12040>("cuDeviceGetDevResource", 12040);
    const auto describe = driver_function<PFN_cuDevResourceGenerateDesc_v12040>("cuDevResourceGenerateDesc", 12040);
    const auto create = driver_function<PFN_cuGreenCtxCreate_v12040>("cuGreenCtxCreate", 12040);
    const auto destroy = driver_function<PFN_cuGreenCtxDestroy_v12040>("cuGreenCtxDestroy", 12040);
    const auto create_stream = driver_function<PFN_cuGreenCtxStreamCreate_v12050>("cuGreenCtxStreamCreate", 12050);
    if (get_device == nullptr || get_resource == nullptr || describe == nullptr || create == nullptr ||
        destroy == nullptr || create_stream == nullptr) {
        return nullptr;
    }
    // A context takes memory, which a neighbour's capture would otherwise forbid.
    const RelaxedCaptureScope relaxed;
    CUdevice device = 0;
    CUdevResource multiprocessors{};
    CUdevResourceDesc description = nullptr;
    CUgreenCtx context = nullptr;
    const bool is_created = get_device(&device, index) == CUDA_SUCCESS &&
                            get_resource(device, &multiprocessors, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
                            describe(&description, &multiprocessors, 1) == CUDA_SUCCESS &&
                            create(&context, description, device, CU_GREEN_CTX_DEFAULT_STREAM) == CUDA_SUCCESS;
    return is_created ? std::make_shared<GreenContext>(context, destroy, create_stream) : nullptr;
}

}  // namespace

KernelNodeCalls::KernelNodeCalls()
    : get_capture_info(driver_function<decltype(get_capture_info)>("cuStreamGetCaptureInfo", 12030)),
      get_parameters(driver_function<decltype(get_parameters)>("cuGraphKernelNodeGetParams", 12000)),
      set_parameters(driver_function<decltype(set_parameters)>("cuGraphExecKernelNodeSetParams", 12000)),
      are_usable(get_capture_info != nullptr && get_parameters != nullptr && set_parameters != nullptr) {}

std::shared_ptr<GreenContext> GreenContext::of(int device) {
    static std::mutex mutex;
    static std::map<int, std::weak_ptr<GreenContext>> contexts;
    const std::lock_guard lock(mutex);
    std::shared_ptr<GreenContext> context = contexts[device].lock();
    if (context == nullptr) {
        contexts[device] = context = create_green_context(device);
    }
    return context;
}

OwnedStream GreenContext::make_stream() const {
    CUstream stream = nullptr;
    const CUresult status = create_stream_(&stream, context_.get(), CU_STREAM_NON_BLOCKING, 0);
    return OwnedStream(status == CUDA_SUCCESS ? stream : nullptr);
}

}  // namespace sardonyx::cuda
