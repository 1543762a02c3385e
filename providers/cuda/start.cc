// The library's entry: reads the options, and finds out whether the GPU can be used.

#include <cudnn_graph.h>
#include <fmt/core.h>

#include <limits>

#include "kernels/cuda/status.h"
#include "providers/cuda/availability.h"
#include "providers/cuda/cuda_provider.h"
#include "providers/plugin.h"

namespace sardonyx::cuda {
namespace {

/// Code for an older GPU runs on a newer one, but does not wait for the kernel before it.
constexpr int kLeastOverlappingCode = 90;

std::optional<cudaStream_t> read_user_stream(OptionReader& options) {
    constexpr std::uint64_t kNone = std::numeric_limits<std::uint64_t>::max();
    const std::uint64_t address = options.number("user_compute_stream", kNone);
    if (!options.flag("has_user_compute_stream", true) || address == kNone) {
        return std::nullopt;
    }
    return reinterpret_cast<cudaStream_t>(address);  // NOLINT(performance-no-int-to-ptr): options are text.
}

SplitPolicy read_split_policy(OptionReader& options, const DeviceSettings& settings) {
    using enum SplitPolicy::Mode;
    const std::string choice = options.choice("split_float32", {"auto", "always", "never"});
    const size_t limit = options.number("split_weights_limit", SplitPolicy::kUsualWeightLimit);
    if (choice == "always") {
        return {kAlways, limit, settings.traits};
    }
    // TF32 is faster still.
    return {choice == "never" || settings.use_tf32 ? kNever : kWhereFaster, limit, settings.traits};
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
    settings.split_policy = read_split_policy(options, settings);
    require_matching_cudnn();
    settings.overlaps_launches = probe_kernels(settings.traits) >= kLeastOverlappingCode;
    logger.write(LogLevel::kInfo,
                 fmt::format("cuda: GPU {} with {} multiprocessors, cuDNN {}, TF32 {}, dependent launch {}",
                             settings.traits.index, settings.traits.multiprocessors, cudnnGetVersion(),
                             settings.use_tf32 ? "on" : "off", settings.overlaps_launches ? "on" : "off"));
    return std::make_unique<CudaProvider>(settings);
}

}  // namespace
}  // namespace sardonyx::cuda

const sardonyx::ProviderEntry* sardonyx_provider_entry() {
    static const sardonyx::ProviderEntry kEntry{sardonyx::kBuildIdentity, sardonyx::cuda::create,
                                                sardonyx::cuda::foresee_device};
    return &kEntry;
}
