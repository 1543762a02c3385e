// Choosing providers, in each of the ways that the ABI has gathered.

#include <algorithm>
#include <cstdint>

#include "bindings/ort_api/entry_points.h"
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

void append_with_argument(Options& options, std::string_view provider, int argument) {
    if (provider == "cpu") {
        options.set_memory_arena(argument != 0);
    } else if (provider == "dnnl") {
        options.add_provider(provider, {{"arena", argument != 0 ? "1" : "0"}});
    } else {
        options.add_provider(provider, {{"device_id", std::to_string(argument)}});
    }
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

}  // namespace sardonyx::ort

void* sardonyx_ort_append_provider(void* options, const char* provider, int argument) {
    namespace ort = sardonyx::ort;
    return ort::CFunction<"OrtSessionOptionsAppendExecutionProvider",
                          ort::FunctionType<ort::append_with_argument>>::call(static_cast<ort::Options*>(options),
                                                                              provider, argument);
}
