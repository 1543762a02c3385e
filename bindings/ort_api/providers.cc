// Choosing providers, in each of the ways that the ABI has gathered.

#include <algorithm>
#include <cstdint>

#include "bindings/ort_api/memory.h"
#include "bindings/ort_api/session_options.h"
#include "bindings/ort_api/table.h"
#include "runtime/session/option_names.h"
#include "sardonyx/environment.h"

namespace sardonyx::ort {
namespace {

/// The first fields of the ABI's structure.
struct CudaStructure {
    int device_id;
    int convolution_search;
    std::size_t memory_limit;
    int arena_growth;
    int copies_in_default_stream;
    int has_stream;
    void* stream;
};

void update(ProviderOptions& options, const char* const* keys, const char* const* values, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        options[given(given(keys)[index])] = given(given(values)[index]);
    }
}

void set_pointer(ProviderOptions& options, std::string_view key, void* pointer) {
    options[std::string(key)] = std::to_string(reinterpret_cast<std::uintptr_t>(pointer));
}

std::unique_ptr<ProviderOptions> create_provider_options() {
    return std::make_unique<ProviderOptions>();
}

char* options_as_text(const ProviderOptions& options, Allocator& allocator) {
    std::string text;
    for (const auto& [key, value] : options) {
        text.append(text.empty() ? "" : ";").append(key).append("=").append(value);
    }
    return text_for_client(allocator, text);
}

void append_by_name(Options& options, std::string_view name, const char* const* keys, const char* const* values,
                    std::size_t count) {
    ProviderOptions entries;
    update(entries, keys, values, count);
    options.add_provider(name, entries);
}

void append_cuda_structure(Options& options, const CudaStructure& cuda) {
    ProviderOptions entries{{"device_id", std::to_string(cuda.device_id)}};
    if (cuda.memory_limit != SIZE_MAX) {
        entries["gpu_mem_limit"] = std::to_string(cuda.memory_limit);
    }
    if (cuda.has_stream != 0) {
        set_pointer(entries, "user_compute_stream", cuda.stream);
    }
    options.add_provider("cuda", entries);
}

void append_cpu(Options& options, int use_arena) {
    options.set_memory_arena(use_arena != 0);
}

void append_cuda(Options& options, int device_id) {
    options.add_provider("cuda", {{"device_id", std::to_string(device_id)}});
}

void append_dnnl(Options& options, int use_arena) {
    options.add_provider("dnnl", {{"arena", use_arena != 0 ? "1" : "0"}});
}

/// The array is new, and the texts are constants.
void list_providers(const char**& names, int& count) {
    const std::vector<std::string> available = available_providers();
    auto list = std::make_unique<const char*[]>(available.size());
    std::ranges::transform(available, list.get(), [](const std::string& name) {
        return std::ranges::find(kProviderNames, name, &ProviderName::ours)->in_onnx_runtime;
    });
    names = list.release();
    count = static_cast<int>(available.size());
}

}  // namespace

void define_providers(Table& api) {
    api.define<"GetAvailableProviders", list_providers>();
    api.define<"ReleaseAvailableProviders">([](const char** names, int /*count*/) { delete[] names; });
    api.define<"SessionOptionsAppendExecutionProvider", append_by_name>();
    api.define<"SessionOptionsAppendExecutionProvider_OpenVINO_V2">(
        [](Options& options, const char* const* keys, const char* const* values, std::size_t count) {
            append_by_name(options, "openvino", keys, values, count);
        });

    api.define<"CreateCUDAProviderOptions", create_provider_options>();
    api.define<"UpdateCUDAProviderOptions", update>();
    api.define<"UpdateCUDAProviderOptionsWithValue", set_pointer>();
    api.define<"GetCUDAProviderOptionsAsString", options_as_text>();
    api.define_release<ProviderOptions>("ReleaseCUDAProviderOptions");
    api.define<"SessionOptionsAppendExecutionProvider_CUDA", append_cuda_structure>();
    api.define<"SessionOptionsAppendExecutionProvider_CUDA_V2">(
        [](Options& options, const ProviderOptions& entries) { options.add_provider("cuda", entries); });

    api.define<"CreateDnnlProviderOptions", create_provider_options>();
    api.define<"UpdateDnnlProviderOptions", update>();
    api.define<"GetDnnlProviderOptionsAsString", options_as_text>();
    api.define_release<ProviderOptions>("ReleaseDnnlProviderOptions");
    api.define<"SessionOptionsAppendExecutionProvider_Dnnl">(
        [](Options& options, const ProviderOptions& entries) { options.add_provider("dnnl", entries); });
}

// Older than the table. The Java binding is linked against them.
// NOLINTBEGIN(readability-identifier-naming)

extern "C" SARDONYX_API Status* OrtSessionOptionsAppendExecutionProvider_CPU(Options* options, int use_arena) {
    return CFunction<"OrtSessionOptionsAppendExecutionProvider_CPU", FunctionType<append_cpu>>::call(options,
                                                                                                     use_arena);
}

extern "C" SARDONYX_API Status* OrtSessionOptionsAppendExecutionProvider_CUDA(Options* options, int device_id) {
    return CFunction<"OrtSessionOptionsAppendExecutionProvider_CUDA", FunctionType<append_cuda>>::call(options,
                                                                                                       device_id);
}

extern "C" SARDONYX_API Status* OrtSessionOptionsAppendExecutionProvider_Dnnl(Options* options, int use_arena) {
    return CFunction<"OrtSessionOptionsAppendExecutionProvider_Dnnl", FunctionType<append_dnnl>>::call(options,
                                                                                                       use_arena);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace sardonyx::ort
