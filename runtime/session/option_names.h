#pragma once

#include <array>
#include <string_view>

// The names that programs written for ONNX Runtime use, and that the bindings need as well as the runtime.

namespace sardonyx {

struct ProviderName {
    std::string_view ours;
    const char* in_onnx_runtime;
    std::string_view dependency;  ///< What a build needs in order to have it. Empty for the built-in one.
};

/// In the order in which they are listed.
inline constexpr std::array kProviderNames{
    ProviderName{"cuda", "CUDAExecutionProvider", "the CUDA toolkit and cuDNN"},
    ProviderName{"openvino", "OpenVINOExecutionProvider", "OpenVINO"},
    ProviderName{"dnnl", "DnnlExecutionProvider", "the threadpool build of oneDNN 3"},
    ProviderName{"cpu", "CPUExecutionProvider", ""},
};

/// The config entry that names the folder of external data.
inline constexpr const char* kDataFolderKey = "session.model_external_initializers_file_folder_path";

/// The config entry of a run that makes it end with `Session::release_memory`.
inline constexpr const char* kReleaseMemoryKey = "memory.enable_memory_arena_shrinkage";

}  // namespace sardonyx
