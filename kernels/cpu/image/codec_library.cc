#include "kernels/cpu/image/codec_library.h"

#include <dlfcn.h>

#include "core/fail.h"

namespace sardonyx::cpu {

CodecLibrary::CodecLibrary(const char* file_name, std::string_view package)
    : handle_(dlopen(file_name, RTLD_NOW | RTLD_LOCAL)), package_(package) {
    if (handle_ == nullptr) {
        fail(ErrorCode::kNotImplemented, "this image needs the package {}: {}", package, dlerror());
    }
}

CodecLibrary::Symbol CodecLibrary::find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) {
        fail(ErrorCode::kNotImplemented, "this image needs a newer package {}, with the function {}", package_, name);
    }
    return {address};
}

}  // namespace sardonyx::cpu
