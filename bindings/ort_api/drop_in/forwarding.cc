// libonnxruntime.so.1. It is preloaded, or opened globally, so that its symbols go before those of a copy of ONNX
// Runtime that a program carries. Whatever it linked to would go first too, and protobuf would then take the place of
// the program's own. So it uses the C library alone, and opens the implementation privately.

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bindings/ort_api/entry_points.h"

namespace {

std::array<char, PATH_MAX + sizeof(SARDONYX_IMPLEMENTATION)> implementation_path;

/// Runs as the library loads, because its path may be relative to a working folder that changes later.
[[gnu::constructor]] void locate_implementation() {
    Dl_info self{};
    dladdr(&implementation_path, &self);
    if (realpath(self.dli_fname, implementation_path.data()) != nullptr) {
        std::memcpy(std::strrchr(implementation_path.data(), '/') + 1, SARDONYX_IMPLEMENTATION,
                    sizeof(SARDONYX_IMPLEMENTATION));
    }
}

template <typename Function>
Function* find(const char* name) {
    void* library = dlopen(implementation_path.data(), RTLD_NOW | RTLD_LOCAL);
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
        // The ABI has no way to say so, and every client goes on to use the table.
        std::fprintf(stderr, "Sardonyx cannot start: %s. Link to its libonnxruntime.so.1 instead of copying it.\n",
                     dlerror());  // NOLINT(concurrency-mt-unsafe): it is per thread.
        std::abort();
    }
    return reinterpret_cast<Function*>(function);
}

void* append(void* options, const char* provider, int argument) {
    return find<decltype(sardonyx_ort_append_provider)>("sardonyx_ort_append_provider")(options, provider, argument);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

SARDONYX_API const void* OrtGetApiBase() {
    return find<decltype(sardonyx_ort_api_base)>("sardonyx_ort_api_base")();
}

SARDONYX_API void* OrtSessionOptionsAppendExecutionProvider_CPU(void* options, int use_arena) {
    return append(options, "cpu", use_arena);
}

SARDONYX_API void* OrtSessionOptionsAppendExecutionProvider_CUDA(void* options, int device_id) {
    return append(options, "cuda", device_id);
}

SARDONYX_API void* OrtSessionOptionsAppendExecutionProvider_Dnnl(void* options, int use_arena) {
    return append(options, "dnnl", use_arena);
}

/// Without it, the program's own copy of ONNX Runtime would get options of ours.
SARDONYX_API void* OrtSessionOptionsAppendExecutionProvider_Tensorrt(void* options, int device_id) {
    return append(options, "tensorrt", device_id);
}
}
// NOLINTEND(readability-identifier-naming)
