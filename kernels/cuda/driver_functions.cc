#include "kernels/cuda/driver_functions.h"

#include <dlfcn.h>

namespace sardonyx::cuda {

void* find_symbol(const char* library, const char* name) {
    if (void* const loaded = dlsym(RTLD_DEFAULT, name)) {
        return loaded;
    }
    void* const handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    return handle != nullptr ? dlsym(handle, name) : nullptr;
}

}  // namespace sardonyx::cuda
