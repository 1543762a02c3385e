// The library's entry: reads the options, and finds out whether the GPU can be used.

#include <cudnn_graph.h>
#include <fmt/core.h>

#include "core/fail.h"
#include "kernels/cuda/status.h"
#include "providers/cuda/cuda_provider.h"
#include "providers/plugin.h"

namespace sardonyx::cuda {
namespace {

constexpr ErrorCode kUnavailable = ErrorCode::kProviderUnavailable;
constexpr int kLeastComputeCapability = 8;

std::string cuda_version(int number) {
    return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

[[noreturn]] void fail_to_count_devices(cudaError_t status) {
    int driver = 0;
    dismiss(cudaDriverGetVersion(&driver));
    if (driver == 0 || status == cudaErrorStubLibrary) {
        fail(kUnavailable,
             "there is no NVIDIA driver; install one for CUDA {} or, in a container, give it access to the GPU",
             cuda_version(CUDART_VERSION));
    }
    if (status == cudaErrorInsufficientDriver) {
        fail(kUnavailable, "the NVIDIA driver serves CUDA up to {}, but this build needs {}; install a newer driver",
             cuda_version(driver), cuda_version(CUDART_VERSION));
    }
    if (status == cudaErrorNoDevice) {
        fail(kUnavailable, "the NVIDIA driver sees no GPU; check nvidia-smi and the variable CUDA_VISIBLE_DEVICES");
    }
    fail(kUnavailable,
         "CUDA cannot start: {} ({}); check nvidia-smi, and do not use a GPU in a process forked from one that has",
         cudaGetErrorString(status), cudaGetErrorName(status));
}

DeviceTraits find_device(int index) {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
        dismiss(status);
        fail_to_count_devices(status);
    }
    if (index >= count) {
        fail(kUnavailable, "there is no GPU {}; give 'device_id' a number below {}, or check CUDA_VISIBLE_DEVICES",
             index, count);
    }
    const auto attribute = [index](cudaDeviceAttr name) {
        int value = 0;
        check(cudaDeviceGetAttribute(&value, name, index), "describe the device");
        return value;
    };
    if (const int major = attribute(cudaDevAttrComputeCapabilityMajor); major < kLeastComputeCapability) {
        fail(kUnavailable, "GPU {} has compute capability {}.{}; use one of {}.0 or more", index, major,
             attribute(cudaDevAttrComputeCapabilityMinor), kLeastComputeCapability);
    }
    return {.index = index,
            .multiprocessors = attribute(cudaDevAttrMultiProcessorCount),
            .compute_capability =
                10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor)};
}

void require_matching_cudnn() {
    if (const auto version = static_cast<int>(cudnnGetCudartVersion()); version / 1000 != CUDART_VERSION / 1000) {
        fail(kUnavailable, "the cuDNN that was loaded is for CUDA {}; put one for CUDA {} first on the library path",
             cuda_version(version), CUDART_VERSION / 1000);
    }
}

std::optional<cudaStream_t> read_user_stream(OptionReader& options) {
    constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();
    const std::uint64_t address = options.number("user_compute_stream", kNone);
    if (!options.flag("has_user_compute_stream", true) || address == kNone) {
        return std::nullopt;
    }
    return reinterpret_cast<cudaStream_t>(address);  // NOLINT(performance-no-int-to-ptr): options are text.
}

std::unique_ptr<Provider> create(OptionReader& options, const Logger& logger) {
    options.ignore({"cudnn_conv1d_pad_to_nc1d", "cudnn_conv_algo_search", "cudnn_conv_use_max_workspace",
                    "do_copy_in_default_stream", "enable_skip_layer_norm_strict_mode", "fuse_conv_bias",
                    "gpu_external_alloc", "gpu_external_empty_cache", "gpu_external_free", "prefer_nhwc", "sdpa_kernel",
                    "tunable_op_enable", "tunable_op_max_tuning_duration_ms", "tunable_op_tuning_enable",
                    "use_ep_level_unified_stream"});
    DeviceSettings settings{.use_tf32 = options.flag("use_tf32", false),
                            .allows_graphs = options.flag("enable_cuda_graph", true),
                            .demands_graphs = options.flag("enable_cuda_graph", false),
                            .user_stream = read_user_stream(options),
                            .logger = logger};
    settings.traits = find_device(static_cast<int>(options.number("device_id", 0, std::numeric_limits<int>::max())));
    require_matching_cudnn();
    logger.write(LogLevel::kInfo,
                 fmt::format("cuda: GPU {} with {} multiprocessors, cuDNN {}, TF32 {}", settings.traits.index,
                             settings.traits.multiprocessors, cudnnGetVersion(), settings.use_tf32 ? "on" : "off"));
    return std::make_unique<CudaProvider>(settings);
}

}  // namespace
}  // namespace sardonyx::cuda

const sardonyx::ProviderEntry* sardonyx_provider_entry() {
    static const sardonyx::ProviderEntry kEntry{sardonyx::kBuildIdentity, sardonyx::cuda::create};
    return &kEntry;
}
