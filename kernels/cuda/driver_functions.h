#pragma once

// Functions of the libraries that come with NVIDIA's driver. They are found by name, so that the provider loads on a
// machine without one, and finding them does not start CUDA.

namespace sardonyx::cuda {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";
inline constexpr const char* kManagementLibrary = "libnvidia-ml.so.1";

/// Null if the machine lacks the library or the function. One that the process has already comes first, as in linking.
void* find_symbol(const char* library, const char* name);

template <typename Function>
Function* find_function(const char* library, const char* name) {
    return reinterpret_cast<Function*>(find_symbol(library, name));
}

}  // namespace sardonyx::cuda
